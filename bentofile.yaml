service: shokado.bentos.gateway:Gateway
include: [/shokado, /bentos, /functions, /specs, /pyproject.toml, /README.md, /LICENSE]
exclude: [__pycache__/]
