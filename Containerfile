# The server. This recipe has not been built by us.
#
#   docker build --file Containerfile --tag bleuprint .
#   docker run --publish 5000:5000 --env BLEUPRINT_API_KEY --user "$(id -u)" --volume "$PWD/runs/en-de:/run/model" bleuprint
FROM python:3.12-slim
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY src /source/src
RUN pip install --no-cache-dir --constraint /source/constraints.txt '/source[serve]'
USER nobody
ENV HOME=/tmp USER=bleuprint
EXPOSE 5000
ENTRYPOINT ["bleuprint", "serve", "--host", "0.0.0.0"]
CMD ["/run/model"]
