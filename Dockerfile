# The prediction server. docs/deploying.md says how to build and run it.
FROM python:3.14-slim

COPY pyproject.toml README.md LICENSE NOTICE /source/
COPY src /source/src
RUN pip install --no-cache-dir /source && useradd --create-home crypsis
USER crypsis
WORKDIR /home/crypsis

# The model embeds its encoder, so that the container needs no network.
RUN HF_HOME=/tmp/hub crypsis export lynx-small -o model.safetensors && rm -r /tmp/hub && mkdir .cache

EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://localhost:8000/health', timeout=10)"]
ENTRYPOINT ["crypsis", "serve", "--host", "0.0.0.0", "--model", "model.safetensors"]
