"""Teaches how to write a policy: the app with the least work goes first.

python3 shortest_first.py
"""

import yarnsim


def work_ms(request: yarnsim.Request) -> int:
    return sum(stage.count * (stage.longest_ms or 0) for stage in request.app.stages)


class ShortestFirst(yarnsim.Policy):
    clairvoyant = True

    def decide(self, cluster: yarnsim.Cluster) -> None:
        for request in sorted(cluster.waiting, key=work_ms):
            if not cluster.is_over_master_limit(request):
                cluster.fill(request)


if __name__ == "__main__":
    print(yarnsim.compare("quickstart", ["fair", ShortestFirst], nodes=8))
