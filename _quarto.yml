# The site. `make docs` prepares the notebooks in _proc/ and renders them there, so paths are as in nbs/.
project:
  type: website
  output-dir: _docs
  render: ["**/*.ipynb"]
  resources: ["assets/*.js"]

execute:
  enabled: false

lang: en-GB

format:
  html:
    theme: [cosmo, assets/styles.scss]
    include-after-body:
      text: <script src="/assets/search.js"></script><script src="/assets/layout.js"></script>
    toc: true
    toc-depth: 2
    html-math-method: mathml
    highlight-style: a11y
    code-copy: hover
    lightbox: true
    grid: {sidebar-width: 220px, body-width: 1000px, margin-width: 170px, gutter-width: 1rem}

website:
  title: lords
  favicon: images/icon.svg
  page-navigation: true
  search: {location: navbar, type: overlay}
  navbar:
    background: primary
    pinned: true
    left:
      - {text: Tour, href: tour.ipynb}
      - {text: How to, href: how_to.ipynb}
      - {text: Gallery, href: gallery.ipynb}
      - {text: Glossary, href: glossary.ipynb}
      - {text: API, href: api.ipynb}
  sidebar:
    style: floating
    collapse-level: 1
    # scripts/site_sidebar.py lists the contents.
