name: shokado
service: shokado.bentos.gateway:Gateway
include: [/shokado, /bentos, /functions, /specs, /deploy/image, /README.md, /LICENSE]
exclude: [__pycache__/]
