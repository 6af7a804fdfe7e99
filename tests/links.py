"""Lists the broken links of a built site, and fails if there are any: links.py FOLDER"""

import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids = set(), {""}
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.links |= {value for name, value in attributes if name in ("href", "src") and value}
        self.ids |= {value for name, value in attributes if name == "id"}


def broken_links(site):
    pages = {path.resolve(): Page(path) for path in site.rglob("*.html")}
    if not pages:
        yield f"{site} holds no pages"
    for path, page in pages.items():
        for link in map(urlsplit, sorted(page.links)):
            base = site if link.path.startswith("/") else path.parent
            target = (base / unquote(link.path).lstrip("/")).resolve() if link.path else path
            found = (
                unquote(link.fragment) in pages[target].ids if target in pages else target.exists()
            )
            if not (link.scheme or link.netloc or found):
                yield f"{path.relative_to(site.resolve())}: {link.geturl()}"


if __name__ == "__main__":
    sys.exit("\n".join(broken_links(Path(sys.argv[1]))) or None)
