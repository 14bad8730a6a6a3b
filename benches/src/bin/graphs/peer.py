"""NetworKit's side of the comparisons in networkit.rs."""

import sys
import time
from collections.abc import Callable
from typing import Any

import networkit
import numpy

PATH = sys.argv[1]
VERTICES, THREADS, ITERATIONS = map(int, sys.argv[2:])


def read_graph(weighted: bool) -> Any:
    ends = numpy.sort(numpy.fromfile(PATH, dtype="<u4").reshape(-1, 2), axis=1).astype(numpy.uint64)
    edges = numpy.sort(ends[:, 0] * VERTICES + ends[:, 1])
    edges = edges[numpy.append(True, edges[1:] != edges[:-1])]
    low, high = edges // VERTICES, edges % VERTICES
    graph = networkit.Graph(VERTICES, weighted=weighted)
    graph.addEdges(((1 + (low ^ high) % 255).astype(float), (low, high)))
    return graph


def pagerank(graph: Any) -> Any:
    algorithm = networkit.centrality.PageRank(graph, tol=0.0)
    algorithm.maxIterations = ITERATIONS
    return algorithm


def sum_of_distances(search: Any) -> float:
    distances = numpy.array(search.getDistances())
    return float(distances[distances < 1e300].sum())


def sum_of_scores(algorithm: Any) -> float:
    return float(sum(algorithm.scores()))


def sum_of_squares(found: Any) -> float:
    """NetworKit drops the rank of vertices without edges, so its ranks are scaled to add up to 1."""
    assert found.numberOfIterations() == ITERATIONS
    ranks = numpy.array(found.scores())
    return float(1e7 * ((ranks / ranks.sum()) ** 2).sum())


STEPS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], float]]] = {
    "bfs": (lambda graph: networkit.distance.BFS(graph, 0, storePaths=False), sum_of_distances),
    "sssp": (lambda graph: networkit.distance.Dijkstra(graph, 0, storePaths=False), sum_of_distances),
    "components": (
        networkit.components.ParallelConnectedComponents,
        lambda found: found.getComponentSizes()[found.componentOfNode(0)],
    ),
    "pagerank": (pagerank, sum_of_squares),
    "triangles": (networkit.sparsification.TriangleEdgeScore, lambda found: sum_of_scores(found) / 3),
    "lcc": (lambda graph: networkit.centrality.LocalClusteringCoefficient(graph, turbo=True), sum_of_scores),
    "kcore": (networkit.centrality.CoreDecomposition, sum_of_scores),
    "betweenness": (
        lambda graph: networkit.centrality.EstimateBetweenness(graph, 16, False, True),
        sum_of_scores,
    ),
}


def main() -> None:
    networkit.setNumberOfThreads(THREADS)
    networkit.setSeed(1, False)
    graph = None
    for line in sys.stdin:
        step = line.strip()
        if graph is None:
            graph = read_graph(weighted=step == "sssp")
            if step == "triangles":
                graph.indexEdges()
        make, digest = STEPS[step]
        start = time.perf_counter()
        algorithm = make(graph)
        algorithm.run()
        print(time.perf_counter() - start, round(digest(algorithm)), flush=True)


main()
