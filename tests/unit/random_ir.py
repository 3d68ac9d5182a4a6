"""The generator of `mirtool fuzz`, in the forms that the property tests need."""

from random import Random

import networkx as nx
from hypothesis import strategies as st

from mirtool import api
from mirtool.validate.kernels import graphs as generator


def random_graph(rng):
    """Unlike a kernel's, it may have cycles with no way out."""
    return generator.random_graph(rng, generator.Topology.drawn(rng, rng.randint(2, 13)))


graphs = st.integers(0, 2**32).map(lambda seed: random_graph(Random(seed)))
kernel = generator.skeleton


def digraph(graph):
    return nx.DiGraph(dict(enumerate(graph)))


def random_kernel(number):
    return api.parse(api.random_kernel(0, number)).function()
