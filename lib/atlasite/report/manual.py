"""The manual as HTML, in ``manual/`` beside the datasets' folders."""

import os
import re
from pathlib import Path, PurePosixPath

from atlasite.files import BUNDLED
from atlasite.report.contents import manual_order
from atlasite.report.html import anchor_of, render_page
from atlasite.report.markup import github_anchor, to_html

FOLDER = "manual"
_LINK = re.compile(r'<a href="([^":#]+)(#[^"]*)?">(.*?)</a>', re.DOTALL)


def sources() -> dict[str, Path]:
    """Return the manual's Markdown files, by the path of their pages in the output folder."""
    files = {path.stem: path for path in sorted(BUNDLED.glob("docs/*.md"))}
    return {f"{FOLDER}/{name}.html": files[name] for name in (*manual_order(), *files) if name in files}


def title_of_page(source: Path) -> str:
    """Return the first heading of one of the manual's files."""
    return source.read_text("utf-8").partition("\n")[0].removeprefix("# ").replace("`", "")


def in_checkout(path: str, page_folder: Path) -> str | None:
    """Return a link to a file of the checkout, or None from outside it, where the link would hold a local path."""
    file, folder = Path(os.path.normpath(BUNDLED.resolve() / path)), page_folder.resolve()
    if file.is_file() and folder.is_relative_to(BUNDLED.resolve()):
        return Path(os.path.relpath(file, folder)).as_posix()
    return None


def _result_page(path: PurePosixPath, output_dir: Path) -> str | None:
    """Return the page that shows a file of the output folder, or else the file itself. None if it is absent."""
    if not (output_dir / path).is_file():
        return None
    folder, kind = path.parent.parent, path.parent.name
    if kind == "notebooks" and (output_dir / path.with_suffix(".html")).is_file():
        return str(path.with_suffix(".html"))
    if kind in ("tables", "figures"):
        for page in (output_dir / folder).glob(f"notebooks/{path.name[:3]}*.html"):
            return f"{folder}/notebooks/{page.name}#{anchor_of(f'{kind}/{path.stem}')}"
        if (output_dir / folder / "index.html").is_file():
            return f"{folder}/index.html"
    return str(path)


def _target(link: str, output_dir: Path) -> str | None:
    """Return where a link of ``docs/`` leads from the manual's pages, or None if its file is not at hand."""
    path = PurePosixPath(link)
    if len(path.parts) == 1 and path.suffix == ".md":
        return str(path.with_suffix(".html"))
    if path.is_relative_to("../outputs"):
        page = _result_page(path.relative_to("../outputs"), output_dir)
        return page and f"../{page}"
    return in_checkout(f"docs/{link}", output_dir / FOLDER)


def manual_pages(output_dir: Path) -> dict[str, str]:
    """Return the manual's pages, by path in the output folder. A link to a file that is not at hand becomes text."""

    def relinked(link: re.Match[str]) -> str:
        target = _target(link[1], output_dir)
        return f'<a href="{target}{link[2] or ""}">{link[3]}</a>' if target else link[3]

    return {
        name: render_page(
            "manual.html",
            home="../",
            name=title_of_page(source),
            html=_LINK.sub(relinked, to_html(source.read_text("utf-8"), github_anchor)),
        )
        for name, source in sources().items()
    }
