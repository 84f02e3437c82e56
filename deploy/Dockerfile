# One image for Prefect's server, Dask and coterie, so that all of them run the same code.
FROM python:3.11-slim

RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /source/requirements.lock "/source[s3]" \
    && install -d -m 1777 /home/coterie

# Any user id can run this image: all that is written goes to HOME or to /data.
ENV HOME=/home/coterie \
    USER=coterie \
    NUMBA_CACHE_DIR=/home/coterie/numba \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/coterie/ui \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    DO_NOT_TRACK=1
USER 1000:1000
WORKDIR /data
CMD ["coterie", "serve"]
