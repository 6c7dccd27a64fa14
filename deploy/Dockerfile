# From the checkout's root: docker build -f deploy/Dockerfile -t standfast .
FROM python:3.12-slim AS build
COPY . /source
RUN python -m venv /opt/standfast && /opt/standfast/bin/pip install --no-cache-dir /source

FROM python:3.12-slim
RUN useradd --uid 10001 --user-group --home-dir /var/lib/standfast --no-create-home --shell /usr/sbin/nologin standfast \
    && install -d -m 700 -o standfast -g standfast /var/lib/standfast
COPY --from=build /opt/standfast /opt/standfast
ENV PATH=/opt/standfast/bin:$PATH \
    STANDFAST_HOME=/var/lib/standfast \
    STANDFAST_HOST=0.0.0.0 \
    STANDFAST_TEAM=true \
    TIKTOKEN_CACHE_DIR=/var/lib/standfast/tiktoken
USER 10001:10001
WORKDIR /var/lib/standfast
VOLUME /var/lib/standfast
EXPOSE 7878
# A degraded server counts as healthy: it still relays, and a restart would not bring its database back.
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s \
    CMD ["python", "-I", "-c", "import proxy.home as h, proxy.presence as p; raise SystemExit(not p.find_server(h.home_path()))"]
ENTRYPOINT ["standfast"]
CMD ["serve"]
