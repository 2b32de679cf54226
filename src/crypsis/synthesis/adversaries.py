"""A training step of the CycleGAN."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from crypsis.losses.mean import Mean
from crypsis.losses.translation import absolute_error, colour_gap, least_squares, lost_detail
from crypsis.models.cyclegan import CycleGan
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.training.corpus import Corpus
from crypsis.training.machine import Machine
from crypsis.training.optimiser import check_finite


class Adversaries:
    def __init__(
        self, gan: CycleGan, settings: TranslatorSettings, salient: Corpus, camouflaged: Corpus, machine: Machine
    ) -> None:
        self.gan, self.settings, self.corpora, self.machine = gan, settings, (salient, camouflaged), machine
        machine.adopt(gan)
        per_epoch = -(-max(len(corpus.kinds) for corpus in self.corpora) // settings.batch)
        self.steps = settings.epochs * per_epoch if settings.epochs else settings.steps
        self.generators = [*gan.hide.parameters(), *gan.reveal.parameters()]
        self.judges = [*gan.judge_camouflaged.parameters(), *gan.judge_salient.parameters()]
        self.optimisers = [torch.optim.Adam(p, betas=(0.5, 0.999), fused=True) for p in (self.generators, self.judges)]
        self.pools: list[list[Tensor]] = [[], []]

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self.optimisers]
        return {"weights": self.gan.state_dict(), "optimisers": optimisers, "pools": self.pools}

    def restore(self, state: dict[str, Any]) -> None:
        self.gan.load_state_dict(state["weights"])
        for optimiser, saved in zip(self.optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
        self.pools = [[fake.to(self.machine.device) for fake in pool] for pool in state["pools"]]

    def train_step(self, number: int) -> float:
        """Updates the generators, then the discriminators. Returns the generators' loss."""
        gan, settings = self.gan, self.settings
        random = np.random.default_rng([settings.seed, number, self.machine.rank])
        (salient, masks), (camouflaged, _) = (self._crops(corpus, random) for corpus in self.corpora)
        nothing = torch.zeros_like(masks)  # camouflaged photos need no masks
        with self.machine.autocast():
            hidden, revealed = gan.hide(salient, masks), gan.reveal(camouflaged)
            terms = {
                "fool camouflaged": (1.0, least_squares(gan.judge_camouflaged(hidden), real=True)),
                "fool salient": (1.0, least_squares(gan.judge_salient(revealed), real=True)),
                "cycle salient": (settings.cycle, absolute_error(gan.reveal(hidden), salient)),
                "cycle camouflaged": (settings.cycle, absolute_error(gan.hide(revealed, nothing), camouflaged)),
            }
            if settings.identity:
                terms["same salient"] = settings.identity, absolute_error(gan.reveal(salient), salient)
                terms["same camouflaged"] = (
                    settings.identity,
                    absolute_error(gan.hide(camouflaged, nothing), camouflaged),
                )
        terms["colour gap"] = settings.colour_gap, colour_gap(hidden, masks)
        terms["detail"] = settings.detail, lost_detail(hidden, salient, masks)
        loss = self._update(self.optimisers[0], terms, number)

        terms = {}
        sides = ((gan.judge_camouflaged, camouflaged, hidden), (gan.judge_salient, salient, revealed))
        with self.machine.autocast():
            for side, ((judge, real, fake), pool) in enumerate(zip(sides, self.pools, strict=True)):
                terms[f"real {side}"] = 0.5, least_squares(judge(real), real=True)
                terms[f"fake {side}"] = (
                    0.5,
                    least_squares(judge(self._swapped(pool, fake.detach(), random)), real=False),
                )
        self._update(self.optimisers[1], terms, number)
        return loss

    def _update(self, optimiser: torch.optim.Optimizer, terms: dict[str, tuple[float, Mean]], number: int) -> float:
        (group,) = optimiser.param_groups
        loss = self.machine.descend(terms, group["params"])
        check_finite(loss, group["params"], "rate")
        group["lr"] = self.settings.rate * min(2 * (1 - number / self.steps), 1)
        optimiser.step()
        optimiser.zero_grad()
        return loss

    def _crops(self, corpus: Corpus, random: np.random.Generator) -> tuple[Tensor, Tensor]:
        size, crops = self.settings.size, []
        for index in random.choice(list(corpus.kinds), self.settings.batch):
            scene = corpus[int(index)]
            top, left = random.integers(len(scene.label) - size + 1, size=2)
            crop = np.dstack([scene.rgb, scene.label])[top : top + size, left : left + size]
            crops.append(crop[:, :: random.choice([1, -1])])
        batch = torch.from_numpy(np.stack(crops)).to(self.machine.device).permute(0, 3, 1, 2) / 255
        return 2 * batch[:, :3] - 1, batch[:, 3:]

    def _swapped(self, pool: list[Tensor], fakes: Tensor, random: np.random.Generator) -> Tensor:
        """Half the fakes change places with earlier ones, so the discriminator does not forget."""
        shown = []
        for fake in (fake.clone() for fake in fakes):
            if len(pool) < self.settings.pool:
                pool.append(fake)
            elif pool and random.random() < 0.5:
                place = random.integers(len(pool))
                fake, pool[place] = pool[place], fake
            shown.append(fake)
        return torch.stack(shown)
