"""Files that must not reach a model or a stored run."""

import re
from pathlib import PurePath

from pathspec import GitIgnoreSpec

_SECRET_NAMES = GitIgnoreSpec.from_lines(
    """
    .env .env.* .env-* *.env .envrc .dev.vars
    !.env*.example !.env*.sample !.env*.template !.env*.dist
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_rsa id_dsa id_ecdsa id_ed25519
    .netrc _netrc .npmrc .pypirc .pgpass .htpasswd .git-credentials .dockercfg kubeconfig
    credentials.json credentials.toml client_secret*.json secrets.json secrets.toml secrets.yaml secrets.yml
    *.tfstate *.tfstate.backup *.tfvars
    """.split()  # noqa: SIM905
)
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".azure", ".gnupg", ".kube"})

# Key material must follow the header, so that code which only mentions the header is still read.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----END).){0,300}?[A-Za-z0-9+/]{60}",
    re.DOTALL,
)


def has_secret_name(path: PurePath) -> bool:
    name = path.name.lower()
    return name == "credentials" or _SECRET_NAMES.match_file(name)


def private_key_line(text: str) -> int | None:
    match = _PRIVATE_KEY.search(text)
    return text.count("\n", 0, match.start()) + 1 if match else None
