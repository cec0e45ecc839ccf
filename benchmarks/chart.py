"""The chart of drain rates."""

KINDS = {"postgres": "PostgreSQL", "sqlite": "SQLite", "mariadb": "MariaDB", "redis": "Redis"}


def draw(rates, path):
    """rates: {(kind, contender): jobs a second}."""
    from matplotlib.figure import Figure

    bars = sorted(rates.items(), key=lambda bar: (list(KINDS).index(bar[0][0]), -bar[1]))
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [f"{name}, {KINDS[kind]}" for (kind, name), _ in bars],
        [rate for _, rate in bars],
        color=["#1f6feb" if name == "pysqlq" else "#9aa4b2" for (_, name), _ in bars],
    )
    axes.bar_label(drawn, fmt=lambda rate: f"{float(f'{rate:.3g}'):,.0f}", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.set_xlabel("no-op jobs drained per second, by one worker process")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
