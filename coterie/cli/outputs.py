"""`export` and `report`."""

import sys
from argparse import Namespace
from io import BytesIO
from typing import Any

from coterie.cli.flags import add_command, add_version_argument, open_version
from coterie.cli.terminal import say, warn
from coterie.errors import InputError

TABLES = ("labels", "communities", "events", "embedding", "memberships", "weights")


def add_commands(commands: Any) -> None:
    parser = add_command(commands, "export", export, "write a version's labels, or another table, to a file")
    add_version_argument(parser)
    parser.add_argument(
        "-o",
        "--output",
        metavar="FILE",
        default="-",
        help="a .csv, .tsv, .parquet, .graphml, .gexf, .cmty or .safetensors file (default: print CSV)",
    )
    parser.add_argument("--table", choices=TABLES, default="labels", help="what to write (default: labels)")
    parser.add_argument(
        "--raw", action="store_true", help="in CSV, keep cells that a spreadsheet would run as formulas"
    )

    parser = add_command(commands, "report", report, "explain a version in one HTML file that works offline")
    add_version_argument(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="an .html file (default: NAME-VERSION.html)")


def export(arguments: Namespace) -> None:
    from coterie.outputs.export import Export, format_of
    from coterie.outputs.writing import check_target, replacing

    extension = format_of(arguments.output, arguments.table)
    store, manifest = open_version(arguments)
    job = Export(store, manifest, arguments.table, arguments.raw)
    if arguments.output == "-":
        # Handed the real stream, polars would hide a closed pipe behind an error of its own.
        job.write(text := BytesIO(), extension)
        sys.stdout.buffer.write(text.getbuffer())
    else:
        check_target(arguments.output, manifest.source.files)
        with replacing(arguments.output) as file:
            job.write(file, extension)
        say(f"Wrote the {arguments.table} of {manifest.title} to {arguments.output}.")
    for notice in job.notices:
        warn(f"note: {notice}")


def report(arguments: Namespace) -> None:
    from coterie.outputs.writing import check_target

    store, manifest = open_version(arguments)
    output = arguments.output or f"{manifest.network}-{manifest.version}.html"
    if not output.lower().endswith((".html", ".htm")):
        raise InputError(f"A report is a web page, so {output} will not do. End its name in .html.")
    check_target(output)
    from coterie.outputs.report.build import write_report

    write_report(store, manifest, output)
    say(f"Wrote the report on {manifest.title} to {output}. Open it in a web browser.")
