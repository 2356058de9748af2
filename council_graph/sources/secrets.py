"""Files that must not reach a model or a stored run."""

import re
from pathlib import PurePath

from pathspec import GitIgnoreSpec

SECRET_PATTERNS = tuple(
    """
    .env .env[._-]* .env[0-9]* *.env *.env.local .envrc .flaskenv .dev.vars .dev.vars.* .secrets .vault-token
    *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx id_rsa id_dsa id_ecdsa id_ed25519
    .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .s3cfg .boto .htpasswd .git-credentials .dockercfg
    .dockerconfigjson kubeconfig *.kubeconfig .terraformrc credentials.tfrc.json
    credentials .credentials.json credentials.json credentials.toml credentials.yaml credentials.yml
    application_default_credentials.json client_secret*.json secrets.json secrets.toml secrets.yaml secrets.yml
    .secrets.* secrets.*.json secrets.*.toml secrets.*.yaml secrets.*.yml env.local local.settings.json
    service-account.json service_account.json serviceaccountkey.json credentials.db rclone.conf .*_history
    *.tfstate *.tfstate.* *.tfvars *.tfvars.json
    """.split()  # noqa: SIM905
)
_SECRET_NAMES = GitIgnoreSpec.from_lines(
    [*SECRET_PATTERNS, "!*.example", "!*.sample", "!*.template", "!*.dist"]
)
# Common names, which hold a login only in these folders.
_SECRET_PATHS = (".docker/config.json", ".codex/auth.json", "containers/auth.json", "gh/hosts.yml")
# An editor's or a person's copy holds what the file did.
_COPY = re.compile(r"^#|(?:[~#]|\.(?:bak|backup|old|orig|save|swp|tmp)| copy(?: \d)?| \(\d\)){1,3}$")
SECRET_FOLDERS = frozenset({".ssh", ".aws", ".azure", ".gnupg", ".kube"})

# Key material must follow the header, so that code which only mentions the header is still read.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:(?!-----END).){0,300}?[A-Za-z0-9+/]{60}",
    re.DOTALL,
)


def has_secret_name(path: PurePath) -> bool:
    name = _COPY.sub("", path.name.lower())
    return _SECRET_NAMES.match_file(name) or f"{path.parent.name}/{name}" in _SECRET_PATHS


def private_key_line(text: str) -> int | None:
    match = _PRIVATE_KEY.search(text)
    return text.count("\n", 0, match.start()) + 1 if match else None
