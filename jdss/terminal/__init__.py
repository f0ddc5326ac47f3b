"""What the commands share: flags, configurations, messages and output folders."""
