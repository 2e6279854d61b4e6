# The proxy alone, with no torch. From the top of a checkout:
#   docker build --file deploy/proxy.Dockerfile --tag shokado:proxy .
ARG BASE_IMAGE=python:3.11-slim

FROM $BASE_IMAGE AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY shokado shokado
COPY bentos bentos
COPY functions functions
COPY specs specs
RUN python -m venv /app && /app/bin/pip install --no-cache-dir --constraint constraints.txt '.[proxy]'

FROM $BASE_IMAGE
# An SVG's text needs a font. Tesseract reads pictures where the model hub cannot be reached.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-dejavu-core tesseract-ocr \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1034 --create-home shokado \
    && install -d -o shokado -g shokado /data /models
COPY --from=build /app /app
ENV PATH=/app/bin:$PATH LANG=C.UTF-8 SHOKADO_HOME=/data HF_HOME=/models
USER 1034
EXPOSE 3000
ENTRYPOINT ["shokado", "serve", "--host", "0.0.0.0"]
