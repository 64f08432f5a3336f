# The Supervisor builds from this folder alone, so Hushwave's wheel must lie in it: see docs/home-assistant.md.
# Debian, because torch has no wheels for the Alpine of Home Assistant's base images.

FROM python:3.11-slim
RUN pip install --no-cache-dir --index-url https://download.pytorch.org/whl/cpu torch==2.13.0
COPY hushwave-*.whl /tmp/
ARG EXTRAS=""
# NumPy 2.4 needs x86-64-v2, which virtual machines of type kvm64 lack.
RUN pip install --no-cache-dir "numpy<2.4" "$(ls /tmp/hushwave-*.whl)${EXTRAS:+[$EXTRAS]}"
COPY start.py /
ENV HUSHWAVE_HOME=/data/home OMP_NUM_THREADS=1 \
    HUSHWAVE_PAGE__HOST=0.0.0.0 HUSHWAVE_PAGE__PORT=8099 HUSHWAVE_PAGE__INGRESS=172.30.32.2
CMD ["python", "/start.py", "/data/options.json", "http://supervisor"]
