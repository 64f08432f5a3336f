# The coordinator and the registrar, without torch. From the repository's root:
#   docker build -f deploy/Dockerfile -t hushwave:0.2.0 .
FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/hushwave
COPY deploy/coordinator-requirements.txt .
RUN /opt/hushwave/bin/pip install --no-cache-dir --no-deps --only-binary :all: -r coordinator-requirements.txt
COPY . .
RUN /opt/hushwave/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/hushwave /opt/hushwave
ENV PATH=/opt/hushwave/bin:$PATH OPENBLAS_NUM_THREADS=1
USER 10001:10001
EXPOSE 7443 7444 9090
CMD ["hushwave", "coordinator"]
