# From the repository's root:
#   docker build --file serving/Dockerfile --tag cosy .
#   docker run --stop-timeout 30 --publish 127.0.0.1:8000:8000 \
#     --volume "$PWD/runs/export:/model:ro" cosy
FROM python:3.12-slim

COPY src /build/src
COPY serving /build/serving
RUN pip install --no-cache-dir /build/serving && rm -r /build && useradd --uid 10001 cosy

USER 10001
ENV COSY_CACHE=off
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"]
CMD ["cosy", "serve", "/model", "--host", "0.0.0.0"]
