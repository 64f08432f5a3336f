# From the root of the checkout: docker build -f deploy/agent/Dockerfile -t hushwave-agent .
# For an RFID reader, add: --build-arg EXTRAS=rfid

FROM python:3.11-slim AS build
WORKDIR /source
COPY constraints.txt .
RUN python -m venv /opt/hushwave \
 && /opt/hushwave/bin/pip install --no-cache-dir --constraint constraints.txt \
      --index-url https://download.pytorch.org/whl/cpu torch
COPY pyproject.toml README.md LICENSE ./
COPY client client
COPY common common
COPY lab lab
COPY proto proto
COPY provider provider
COPY server server
ARG EXTRAS=""
# NumPy 2.4 needs x86-64-v2, which virtual machines of type kvm64 lack.
RUN /opt/hushwave/bin/pip install --no-cache-dir --constraint constraints.txt "numpy<2.4" ".${EXTRAS:+[$EXTRAS]}"

FROM python:3.11-slim
COPY --from=build /opt/hushwave /opt/hushwave
RUN useradd --system --uid 10001 --groups dialout hushwave && install -d -o hushwave -m 700 /data
# The page listens on all of the container's addresses. Who reaches it is up to --publish.
ENV PATH=/opt/hushwave/bin:$PATH HUSHWAVE_HOME=/data HUSHWAVE_PAGE__HOST=0.0.0.0 OMP_NUM_THREADS=1
USER hushwave
VOLUME /data
EXPOSE 8732 5005/udp
ENTRYPOINT ["hushwave"]
CMD ["agent"]
