import doctest

from tfcgnn import layers


def test_every_public_layer_has_an_example_that_runs_and_states_its_shapes():
    parser, runner = doctest.DocTestParser(), doctest.DocTestRunner()
    start = parser.get_doctest(layers.__doc__, {}, "layers", None, 0)
    assert not runner.run(start, clear_globs=False).failed
    for name in layers.__all__:
        text = getattr(layers, name).__doc__
        failed, tried = runner.run(parser.get_doctest(text, start.globs, name, None, 0))
        assert (failed, tried > 0) == (0, True), name
        assert "`[" in text.partition("Call:")[2], name
