"""lynx-large's time for a photo, against one pass of BiRefNet's encoder: Swin-L at 1,024 px, in eager fp32."""

import timm
import torch
from timing import photos, predict, scratch, seconds

COUNT = 16

encoder = timm.create_model("swin_large_patch4_window12_384", img_size=1024, features_only=True).eval()
with torch.inference_mode():
    swin = seconds(lambda: encoder(torch.randn(1, 3, 1024, 1024)), repeats=1)
with scratch() as work:
    folder = photos(work / "photos", COUNT)
    predict(folder / "0.jpg", "-m", "lynx-large")  # compiles it
    elapsed, memory = predict(folder, "-m", "lynx-large")
print(f"Swin-L: {swin:.1f} s. lynx-large, start-up included: {elapsed / COUNT:.2f} s a photo, {memory:.1f} GB")
print(f"that is {elapsed / COUNT / swin:.2f} of Swin-L's time")
