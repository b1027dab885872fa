# Zensical builds the site from this; run `make docs`.
site_name: schurfolio
docs_dir: build/docs # written by docs/generate.py
site_dir: build/site
use_directory_urls: false # so that the pages open from a folder, without a server

theme:
  font: false # web fonts would need the network
  features: [content.code.copy, navigation.footer, navigation.tabs]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }
extra_css: [style.css]

markdown_extensions:
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            extensions: [docs/generate.py]
            docstring_style: numpy
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            docstring_section_style: list
            heading_level: 3
            filters: ["!^_"]
            separate_signature: true
            show_labels: false
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - choosing.md
      - coming-from.md
      - notebooks.md
      - changelog.md
  - How to:
      - how-to/compare-estimators.md
      - how-to/trade-less.md
      - how-to/vet-a-signal.md
      - how-to/use-a-signal.md
      - how-to/track-an-index.md
      - how-to/neutral-book.md
      - how-to/lever-risk-parity.md
      - how-to/sweep.md
      - how-to/capacity.md
      - how-to/save-monthly.md
      - how-to/explain-a-return.md
      - how-to/hourly-coins.md
      - how-to/own-rule.md
      - how-to/awkward-file.md
      - how-to/see-a-books-risk.md
      - how-to/cron.md
  - How it works:
      - data.md
      - providers.md
      - backtest.md
      - accounts.md
      - estimators.md
      - adaptive: adaptive.md
      - Finer bars and intraday: intraday.md
      - allocators.md
      - signals.md
      - at-size.md
      - sweeps.md
      - results.md
      - statistics.md
      - trading.md
      - command-line.md
      - performance.md
      - architecture.md
  - Reference:
      - reference/settings.md
      - reference/specs.md
      - reference/api.md
