import doctest
import inspect
import re

import yaml

import rsa_core as rsa
from rsaflow import bundle
from rsaflow.config_files import parse_settings


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (bundle.ROOT / page).read_text(), re.DOTALL)


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert names["scores"].mean(axis=0).argmax() == 0 and names["maps"].shape == (4, 4, 4, 2)


def test_the_example_configs_are_valid():
    pages = ["README.md", "config/README.md", *bundle.ROOT.glob("docs/*.md")]
    examples = [block for page in pages for block in blocks(page, "yaml")]
    assert len(examples) >= 7
    for example in examples:
        parse_settings({"data": {"bids": "study"}} | yaml.safe_load(example))


def test_links_lead_somewhere():
    for page in [*bundle.ROOT.glob("*.md"), *bundle.ROOT.glob("[cd]*/*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            assert (target := page.parent / file if file else page).exists(), (page, file)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in target.read_text().lower()


def test_the_examples_in_docstrings_run():
    runner, finder = doctest.DocTestRunner(), doctest.DocTestFinder(recurse=False)
    for name in rsa.__all__:
        if inspect.isfunction(function := getattr(rsa, name)):
            for example in finder.find(function, globs={}):
                runner.run(example)
    assert runner.tries and not runner.failures
