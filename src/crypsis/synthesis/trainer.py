"""The training steps of the CycleGAN."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from crypsis.losses.mean import Terms
from crypsis.losses.translation import absolute_error, colour_gap, least_squares, lost_detail
from crypsis.models.cyclegan import CycleGan
from crypsis.synthesis.settings import TranslatorSettings
from crypsis.training.corpus import Corpus
from crypsis.training.machine import Machine
from crypsis.training.optimiser import check_finite


class Crops(NamedTuple):
    """A batch of random crops from one set."""

    images: Tensor  # N×3×S×S in -1..1
    masks: Tensor  # N×1×S×S in 0..1


class GanTrainer:
    """A CycleGAN in training, with its two sets of photos, its optimisers and its pools of earlier fakes."""

    def __init__(
        self, gan: CycleGan, settings: TranslatorSettings, salient: Corpus, camouflaged: Corpus, machine: Machine
    ) -> None:
        self.gan, self.settings, self.machine = gan, settings, machine
        self.salient, self.camouflaged = salient, camouflaged
        machine.prepare(gan)
        steps_per_epoch = math.ceil(max(len(salient.kinds), len(camouflaged.kinds)) / settings.batch)
        self.steps = settings.epochs * steps_per_epoch if settings.epochs else settings.steps
        self.generator_optimiser = _adam(gan.hide, gan.reveal)
        self.discriminator_optimiser = _adam(gan.judge_camouflaged, gan.judge_salient)
        self.pools: list[list[Tensor]] = [[], []]  # of camouflaged and of salient fakes, 3×S×S each

    def state(self) -> dict[str, Any]:
        """All that a checkpoint must hold to resume."""
        optimisers = [self.generator_optimiser.state_dict(), self.discriminator_optimiser.state_dict()]
        return {"weights": self.gan.state_dict(), "optimisers": optimisers, "pools": self.pools}

    def restore(self, state: dict[str, Any]) -> None:
        """Goes back to a `state`."""
        self.gan.load_state_dict(state["weights"])
        of_generators, of_discriminators = state["optimisers"]
        self.generator_optimiser.load_state_dict(of_generators)
        self.discriminator_optimiser.load_state_dict(of_discriminators)
        self.pools = [[fake.to(self.machine.device) for fake in pool] for pool in state["pools"]]

    def train_step(self, number: int) -> float:
        """Updates the generators, then the discriminators, and returns the generators' loss. Steps count from 0."""
        gan = self.gan
        random = np.random.default_rng([self.settings.seed, number, self.machine.rank])
        salient = self._crops(self.salient, random)
        camouflaged = self._crops(self.camouflaged, random).images
        with self.machine.autocast():
            hidden, revealed = gan.hide(salient.images, salient.masks), gan.reveal(camouflaged)
            terms = self._cyclegan_terms(salient.images, camouflaged, hidden, revealed)
        terms["colour gap"] = self.settings.colour_gap, colour_gap(hidden, salient.masks)
        terms["detail"] = self.settings.detail, lost_detail(hidden, salient.images, salient.masks)
        loss = self._update(self.generator_optimiser, terms, number)

        camouflaged_pool, salient_pool = self.pools
        fake_camouflaged = self._swapped(camouflaged_pool, hidden.detach(), random)
        fake_salient = self._swapped(salient_pool, revealed.detach(), random)
        with self.machine.autocast():
            terms = {
                "real camouflaged": (0.5, least_squares(gan.judge_camouflaged(camouflaged), real=True)),
                "fake camouflaged": (0.5, least_squares(gan.judge_camouflaged(fake_camouflaged), real=False)),
                "real salient": (0.5, least_squares(gan.judge_salient(salient.images), real=True)),
                "fake salient": (0.5, least_squares(gan.judge_salient(fake_salient), real=False)),
            }
        self._update(self.discriminator_optimiser, terms, number)
        return loss

    def _cyclegan_terms(self, salient: Tensor, camouflaged: Tensor, hidden: Tensor, revealed: Tensor) -> Terms:
        """The generators' adversarial, cycle and identity losses, given the real images and their translations."""
        gan, cycle, identity = self.gan, self.settings.cycle, self.settings.identity
        no_masks = torch.zeros_like(salient[:, :1])  # camouflaged photos need none
        terms = {
            "fool camouflaged": (1.0, least_squares(gan.judge_camouflaged(hidden), real=True)),
            "fool salient": (1.0, least_squares(gan.judge_salient(revealed), real=True)),
            "cycle salient": (cycle, absolute_error(gan.reveal(hidden), salient)),
            "cycle camouflaged": (cycle, absolute_error(gan.hide(revealed, no_masks), camouflaged)),
        }
        if identity:
            terms["same salient"] = identity, absolute_error(gan.reveal(salient), salient)
            terms["same camouflaged"] = identity, absolute_error(gan.hide(camouflaged, no_masks), camouflaged)
        return terms

    def _update(self, optimiser: torch.optim.Optimizer, terms: Terms, number: int) -> float:
        """One step of an optimiser. The rate is constant for half of the steps, and then falls to 0."""
        (group,) = optimiser.param_groups
        loss = self.machine.backward(terms, group["params"])
        check_finite(loss, group["params"], "rate")
        group["lr"] = self.settings.rate * min(2 * (1 - number / self.steps), 1)
        optimiser.step()
        optimiser.zero_grad()
        return loss

    def _crops(self, corpus: Corpus, random: np.random.Generator) -> Crops:
        size, crops = self.settings.size, []
        for index in random.choice(list(corpus.kinds), self.settings.batch):
            scene = corpus[int(index)]
            top, left = random.integers(len(scene.label) - size + 1, size=2)
            crop = np.dstack([scene.rgb, scene.label])[top : top + size, left : left + size]
            direction = random.choice([1, -1])  # mirrors half of them
            crops.append(crop[:, ::direction])
        batch = torch.from_numpy(np.stack(crops)).to(self.machine.device).permute(0, 3, 1, 2) / 255
        return Crops(images=2 * batch[:, :3] - 1, masks=batch[:, 3:])

    def _swapped(self, pool: list[Tensor], fakes: Tensor, random: np.random.Generator) -> Tensor:
        """The fakes, about half of them swapped for earlier ones from the pool, so that a discriminator remembers."""
        shown = []
        for fake in fakes:
            fake = fake.clone()  # or the pool would keep the whole batch alive
            if len(pool) < self.settings.pool:
                pool.append(fake)
            elif pool and random.random() < 0.5:
                place = random.integers(len(pool))
                fake, pool[place] = pool[place], fake
            shown.append(fake)
        return torch.stack(shown)


def _adam(*networks: nn.Module) -> torch.optim.Adam:
    parameters = [parameter for network in networks for parameter in network.parameters()]
    return torch.optim.Adam(parameters, betas=(0.5, 0.999), fused=True)
