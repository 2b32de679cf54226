site_name: Crypsis
site_description: Find camouflaged things in pictures.
theme:
  name: readthedocs
  highlightjs: false # it would be loaded from another site
use_directory_urls: false # so that the built site also opens from a folder
exclude_docs: tools/
strict: true # a link to a page, picture or heading that is not there fails the build
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - installing.md
  - Guides:
      - guides/camera-traps.md
      - guides/large-photos.md
      - guides/research.md
      - guides/own-kinds.md
  - Finding:
      - predicting.md
      - search.md
      - camera-traps.md
      - photos.md
      - python.md
  - Results:
      - results.md
      - reviewing.md
      - events.md
      - measuring.md
  - Your own model:
      - annotating.md
      - data.md
      - formats.md
      - kinds.md
      - training.md
      - evaluating.md
      - deploying.md
  - Research:
      - lynx.md
      - papers.md
      - camouflage.md
      - benchmarks.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
  - contributing.md
