"""Random variates that JAX lacks, and the hyperpriors built on them."""
