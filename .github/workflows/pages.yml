# Publishes the site. In the repository's settings, under Pages, set the source to GitHub Actions.
name: Pages

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: pages
  cancel-in-progress: false

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pages: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip
      - name: Keep Pyodide, the browser's wheels and lesson 12's model between builds
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/floatlab
            ~/.cache/huggingface
          key: downloads-${{ hashFiles('lib/floatlab/web/downloads.py', 'lib/floatlab/web/wheels.txt') }}
      - id: pages
        uses: actions/configure-pages@v5
      - run: pip install torch --index-url https://download.pytorch.org/whl/cpu
      - run: pip install -e ".[site]"
      - run: python docs/build.py --site-url "$SITE_URL" --repository "$GITHUB_REPOSITORY"
        env:
          SITE_URL: ${{ steps.pages.outputs.base_url }}
      - uses: actions/upload-pages-artifact@v4
        with:
          path: build/site
      - uses: actions/upload-artifact@v4
        with:
          name: colab
          path: build/site/colab/*.ipynb
          if-no-files-found: error

  deploy:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4

  # Colab opens notebooks only from GitHub, so its copies go on a branch that holds nothing else.
  # This comes last, because their first cell installs from the site.
  colab:
    needs: deploy
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: colab
      - name: Replace the branch colab
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch=colab
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git add .
          git commit --quiet --message "Colab copies of $GITHUB_SHA"
          git push --force "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" colab
