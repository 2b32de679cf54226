import torch

from crypsis.training.muon import Muon, orthogonalised


def test_singular_values_come_near_one_and_the_vectors_stay():
    left, right = (torch.linalg.qr(torch.randn(rows, 6)).Q for rows in (40, 6))
    result = orthogonalised((left * torch.logspace(-1, 1, 6) @ right.T)[None])[0]
    values = left.T @ result @ right
    assert ((values.diag() > 0.6) & (values.diag() < 1.25)).all() and (values - values.diag().diag()).abs().max() < 1e-3
    assert not orthogonalised(torch.zeros(1, 5, 5)).any()


def test_it_fits_a_convolution_with_its_bias_and_goes_on_from_its_state():
    images, wanted, layer = torch.randn(8, 4, 6, 6), torch.nn.Conv2d(4, 4, 3), torch.nn.Conv2d(4, 4, 3)
    optimiser = Muon(layer.parameters(), lr=0.02, weight_decay=0, fused=True)
    for step in range(150):
        if step == 75:
            state, optimiser = optimiser.state_dict(), Muon(layer.parameters(), fused=True)
            optimiser.load_state_dict(state)
        loss = (layer(images) - wanted(images).detach()).square().mean()
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    assert loss < 0.005 and (layer.bias - wanted.bias).abs().max() < 0.02
