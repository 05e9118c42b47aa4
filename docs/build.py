"""Build the course's static site: `python docs/build.py`."""

import argparse
import os
import shutil
import sys
from pathlib import Path

from sitegen import live
from sitegen.sources import DOCS, ROOT, stage
from sphinx.cmd.build import build_main

from floatlab.errors import InputError
from floatlab.storage import folder_digest
from floatlab.web import build_web


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build-dir", type=Path, default=ROOT / "build", help="gets site/")
    parser.add_argument("--lessons", nargs="+", default=[""], metavar="NN", help="only these")
    parser.add_argument(
        "--reuse", action="store_true", help="keep lessons' outputs though the library has changed"
    )
    parser.add_argument("--site-url", help="where the site will be served, which Colab needs")
    parser.add_argument("--repository", metavar="OWNER/NAME", help="on GitHub, for Colab's button")
    args = parser.parse_args()
    work, site = args.build_dir.resolve() / "site-work", args.build_dir.resolve() / "site"
    outputs = args.build_dir.resolve() / "site-cache"
    refresh_cache(outputs, args.reuse)
    shutil.rmtree(work, ignore_errors=True)
    try:
        build_web(ROOT, work / "html", args.site_url, repository=args.repository)
    except InputError as error:
        sys.exit(str(error))
    stage(work / "source", tuple(args.lessons), outputs / "frames", args.repository)
    os.environ["FLOATLAB_RECORDED"] = "1"  # Lesson 15's whole model would take minutes.
    status = build_main(
        [
            *("--conf-dir", str(DOCS), "--doctree-dir", str(work / "doctrees")),
            *("--define", f"nb_execution_cache_path={outputs}", "--fail-on-warning"),
            *(str(work / "source"), str(work / "html")),
        ]
    )
    if (work / "html" / "index.html").exists():
        live.write_assets(work / "html" / "_static")
        shutil.copytree(outputs / "frames", work / "html" / "_static" / "frames")
        shutil.rmtree(site, ignore_errors=True)
        (work / "html").rename(site)
        print(f"To look at it: python -m http.server --directory {site}")
    return status


def refresh_cache(cache: Path, reuse: bool) -> None:
    """myst-nb reruns a lesson whose code has changed, but knows nothing of the library."""
    digests = (folder_digest(folder)[:8] for folder in (ROOT / "lib", DOCS / "sitegen"))
    stamp = cache / f"library-{''.join(digests)}"
    if not stamp.exists() and not reuse:
        shutil.rmtree(cache, ignore_errors=True)
        cache.mkdir(parents=True)
        stamp.touch()


if __name__ == "__main__":
    sys.exit(main())
