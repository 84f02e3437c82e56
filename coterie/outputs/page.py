"""The shell of every HTML page: one file, with its styles and plotly inside, that cannot reach the network.

A page is a Jinja template that extends "base.html" and fills the blocks `header` and `main`:

    {% extends "base.html" %}
    {% block main %}<section><h2>Scores</h2>{{ chart }}</section>{% endblock %}

    chart = figure({"data": [{"type": "bar", "x": [plain(name)], "y": [0.5]}]}, "Scores by method")
    write_page("study.html", Path(__file__).with_name("study.html"), title="A study", chart=chart)

Templates escape every value. Plotly reads tags in its own text, so users' text goes through `plain` first.
assets/page.css styles tables (put wide ones in `div.scroll`; `.number` aligns a cell), `.tiles` of `.tile`,
`.panel`, `.pair` (two columns where they fit), `.note` and `.facts` (a `dl`).
"""

import html
import os
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from plotly.io.json import to_json_plotly

from coterie.outputs.writing import replacing

HERE = Path(__file__).parent
PALETTE = (
    *("#4269d0", "#efa818", "#e8594a", "#3ca951", "#a463f2", "#3fb8c4", "#f27fb2", "#9c6b4e", "#97bbf5"),
    *("#a9b820", "#1f3a7a", "#b3244f", "#11695d", "#f2793a", "#5e2f91", "#8fd6a5", "#d9b98a", "#d3b0f0"),
)
GREY = "#b4bac4"
INK = "#1d2433"
FONT = "system-ui, -apple-system, 'Segoe UI', Roboto, sans-serif"
AXIS = {"automargin": True, "gridcolor": "#e8eaee", "zeroline": False, "title": {"standoff": 8}}
THEME = {
    "font": {"family": FONT, "size": 13, "color": INK},
    "colorway": PALETTE,
    "paper_bgcolor": "rgba(0,0,0,0)",
    "plot_bgcolor": "rgba(0,0,0,0)",
    "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
    "hovermode": "closest",
    "hoverlabel": {"bgcolor": "white", "font": {"family": FONT, "color": INK}, "align": "left"},
    "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02},
    "dragmode": False,
    "xaxis": AXIS,
    "yaxis": AXIS,
}


def plain(text: object, longest: int = 60) -> str:
    """Text, cut to a length, that plotly shows as it is in a label, a legend or a hover.

    >>> plain("<b>R&D</b> %{x}")
    '&lt;b&gt;R&amp;D&lt;/b&gt; &#37;{x}'
    """
    text = str(text)
    text = text if len(text) <= longest else f"{text[: longest - 1]}…"
    return html.escape(text, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def figure(chart: Any, description: str, height: int = 420, name: str = "") -> Markup:
    """A plotly Figure, or a dict of `data` and `layout`, in the page's theme and ready for a template.

    `description` is for screen readers. `name` becomes the element's id.
    """
    parts = chart if isinstance(chart, dict) else chart.to_dict()
    layout = {**parts.get("layout", {}), "template": {"layout": THEME}}
    return Markup(
        '<div class="figure" role="img" aria-label="{}" style="height:{}px"{} data-figure="{}"></div>'
    ).format(
        description,
        height,
        Markup(' id="{}"').format(name) if name else "",
        to_json_plotly({"data": parts["data"], "layout": layout}),
    )


def asset(name: str) -> str:
    return (HERE / "assets" / name).read_text("utf-8")


def render(template: Path, *, title: str, scripts: Sequence[str] = (), **values: Any) -> str:
    """The whole page. Only plotly, the shell's script and `scripts`, which is our own code, may run in it."""
    code = [(files("plotly") / "package_data/plotly.min.js").read_text("utf-8"), asset("page.js"), *scripts]
    hashes = " ".join(f"'sha256-{b64encode(sha256(each.encode()).digest()).decode()}'" for each in code)
    environment = Environment(
        loader=FileSystemLoader([template.parent, HERE / "templates"]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["commas"] = "{:,}".format
    return environment.get_template(template.name).render(
        title=title,
        policy=f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'",
        styles=Markup(asset("page.css")),
        scripts=map(Markup, code),
        **values,
    )


def write_page(path: str | os.PathLike[str], template: Path, *, title: str, **values: Any) -> None:
    """Render a page, and write it whole or not at all."""
    page = render(template, title=title, **values)
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))


def tsne(points: np.ndarray, seed: int = 0) -> np.ndarray:
    """Two coordinates for each row. It takes a second or two for 1,000 rows, so pass a sample."""
    from sklearn.manifold import TSNE
    from threadpoolctl import threadpool_limits

    random = np.random.default_rng(seed)
    if len(points) < 4 or not (spread := points.std(axis=0).max()):
        return random.standard_normal((len(points), 2))
    # The jitter parts equal rows, and the two spare columns give PCA enough axes.
    points = np.pad(points / spread, ((0, 0), (0, 2)))
    points = points + 1e-3 * random.standard_normal(points.shape)
    perplexity = min(30, max(2, len(points) // 5))
    # A second thread gains little here, and on a busy machine its waiting costs several times the work.
    with threadpool_limits(1):
        return TSNE(perplexity=perplexity, max_iter=500, angle=0.8, random_state=seed).fit_transform(points)
