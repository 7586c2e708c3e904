# docker build -t earmark .                   for CPUs
# docker build -t earmark --target cuda .     for NVIDIA cards; the host supplies only the driver

FROM python:3.11-slim AS base
ENV PIP_NO_CACHE_DIR=1 ORT_DISABLE_TELEMETRY=1 EARMARK_HOST=0.0.0.0 NUMBA_CACHE_DIR=/tmp/numba
WORKDIR /source
COPY pyproject.toml README.md LICENSE ./
COPY server server
COPY clients clients
COPY model_export model_export
RUN pip install . && useradd --uid 10001 --create-home earmark
EXPOSE 8000
HEALTHCHECK --interval=10s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["earmark"]
CMD ["serve"]

FROM base AS cuda
RUN pip install ".[cuda]"
ENV EARMARK_DEVICE=cuda
USER 10001

FROM base AS cpu
ENV EARMARK_DEVICE=cpu
USER 10001
