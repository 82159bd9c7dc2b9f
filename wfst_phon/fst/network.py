"""A chain of machines, numbered for the two engines that search it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from wfst_phon.fst.lattices import Native
from wfst_phon.fst.machine import Machine
from wfst_phon.fst.referee import Referee
from wfst_phon.search.chain import Link, build_chain


class Network:
    """Symbols are numbered in common, from 1."""

    def __init__(self, machines: list[Machine]) -> None:
        self.machines = machines
        sides = (names[1:] for machine in machines for names in machine.names)
        self.names = ["", *dict.fromkeys(name for names in sides for name in names)]
        self.numbers = dict(zip(self.names, range(len(self.names)), strict=True))

    def number(self, names: Sequence[str]) -> list[int]:
        """Symbols by label or id. One that no machine knows is numbered past the vocabulary."""
        size = len(self.names)
        return [0, *map(self.numbers.get, names[1:], range(size + 1, size + len(names)))]

    @cached_property
    def native(self) -> Native:
        return Native(build_chain([*map(self._link, self.machines)]))

    @cached_property
    def openfst(self) -> Referee:
        return Referee(self.machines, self.names, self.numbers)

    def _link(self, machine: Machine) -> Link:
        own, labels = machine.arrays, np.full(len(self.names), machine.unknown[0])
        labels[self.number(machine.inputs)] = np.arange(len(machine.inputs))
        return Link(
            own.start,
            own.final,
            own.offsets,
            own.arcs,
            np.empty(0) if own.failure is None else own.failure,
            np.empty(0) if own.failure_cost is None else own.failure_cost,
            labels,
            np.array(self.number(machine.outputs)),
            machine.unknown,
        )
