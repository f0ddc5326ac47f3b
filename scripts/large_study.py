"""Run the large study, or finish it, then draw it and print its table for docs/studies.md."""

from pathlib import Path

from figures import command_line, save

import jdss

COLUMNS = {
    "coverage": ("coverage", ".2f"),
    "true_positive_rate": ("true positive rate", ".2f"),
    "false_discovery_rate": ("false discovery rate", ".2f"),
    "selection_accuracy": ("accuracy", ".4f"),
    "noise_sd": ("noise", ".2f"),
    "ess": ("ESS", ".0f"),
    "cpu_seconds": ("CPU seconds", ".0f"),
}


def main(arguments=None):
    parser = command_line("large", __doc__)
    parser.add_argument("--results", type=Path, default=Path("results", "large"))
    given = parser.parse_args(arguments)
    study = jdss.study(given.config, out=given.results)
    titles = ["q", "prior", "squared error", *(title for title, _ in COLUMNS.values()), "converged"]
    print(f"| {' | '.join(titles)} |\n|{'---|' * len(titles)}")
    for (_, _, predictors, prior), row in study.summary().iterrows():
        cells = [f"{predictors:,}", f"`{prior}`", f"{row.squared_error:.0f} ± {row.squared_error_se:.0f}"]
        cells += [format(row[name], style) for name, (_, style) in COLUMNS.items()]
        print(f"| {' | '.join(cells)} | {row.converged * row.finished:.0f} of {row.finished:.0f} |")
    save(study.plot(), given.out)


if __name__ == "__main__":
    main()
