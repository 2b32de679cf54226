"""Photos a second on a CUDA card, against HitNet's bare network in eager fp32: python benchmarks/gpu.py [MODEL...]"""

import sys

import torch
from timing import photos, predict, scratch, seconds

from crypsis.models import modelfile
from crypsis.models.registry import NAMED

FEW, MANY, PASSES = 200, 1400, 20

hitnet = modelfile.build(NAMED["hitnet"], pretrained=False)[0].cuda().eval()
image = torch.randn(1, 3, 704, 704, device="cuda")
with torch.inference_mode():
    rival = PASSES / seconds(lambda: [hitnet(image).logits.cpu() for _ in range(PASSES)])
print(f"{torch.cuda.get_device_name()}: HitNet takes {rival:.0f} photos a second")

with scratch() as work:
    few, many = photos(work / "few", FEW), photos(work / "many", FEW)
    for number in range(FEW, MANY):  # with other bytes, as a copy would not be predicted again
        (many / f"{number}.jpg").write_bytes((many / f"{number % FEW}.jpg").read_bytes() + str(number).encode())
    for model in sys.argv[1:] or ["lynx-small"]:
        flags = ("-m", model, "--device", "cuda", "--precision", "fp16")
        short, long = (predict(folder, *flags)[0] for folder in (few, many))
        rate = (MANY - FEW) / (long - short)
        print(f"{model}: {FEW} photos in {short:.1f} s, and then {rate:.0f} a second, {rate / rival:.1f}× HitNet")
