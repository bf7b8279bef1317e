"""Everything that the shim reads from Hermes. Each feature is looked for, never assumed."""

from __future__ import annotations

import contextvars
import functools
import importlib
import logging
import os
import sys
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NAMES = ("andon", "kanban-empowered")
VETO = "kanban_pre_claim"
TOKEN = "TELEGRAM_BOT_TOKEN"

PLUGIN = Path(__file__).absolute().parent
PROFILE = PLUGIN.parent.parent
ROOT = PROFILE.parent.parent if PROFILE.parent.name == "profiles" else PROFILE

log = logging.getLogger("andon")


@functools.cache
def warn_once(message: str) -> None:
    log.warning("andon: %s", message)


def find(module: str, name: str) -> Any:
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def read_yaml(profile: Path) -> tuple[Any, str | None]:
    """A profile's config.yaml, or else why it can't be read."""
    file = profile / "config.yaml"
    load = find("yaml", "safe_load") or find("hermes_yaml", "safe_load")
    expand = find("hermes_cli.config", "_expand_env_vars") or (lambda config: config)
    try:
        return expand(load(file.read_text(encoding="utf-8-sig"))), None
    except FileNotFoundError:
        return None, None
    except Exception as error:  # noqa: BLE001 - each YAML library has its own errors
        # The library's message quotes the file, which may hold keys.
        line = getattr(getattr(error, "problem_mark", None), "line", None)
        return None, f"can't read {file}" + (f" at line {line + 1}" if line is not None else "")


def about_plugins(profile: Path, config: Any, fault: str | None) -> Json:
    return {
        "enabled": dig(config, "plugins", "enabled"),
        "disabled": dig(config, "plugins", "disabled"),
        "entries": {name: dig(config, "plugins", "entries", name, "settings") for name in NAMES},
        "folders": [name for name in NAMES if (profile / "plugins" / name).is_dir()],
        "fault": fault,
    }


def name_of(profile: Path) -> str:
    return "default" if profile == ROOT else profile.name


def facts() -> Json:
    config, fault = read_yaml(PROFILE)
    written = os.environ.get("HERMES_LANGUAGE") or dig(config, "display", "language")
    normalise = find("agent.i18n", "_normalize_lang") or str
    platforms = (dig(config, "platforms"), dig(config, "gateway", "platforms"), config)
    urls = (dig(place, "telegram", "extra", "base_url") for place in platforms)
    return {
        "root": os.path.expanduser(os.environ.get("HERMES_KANBAN_HOME", "").strip() or ROOT),
        "profile": name_of(PROFILE),
        "config": about_plugins(PROFILE, config, fault),
        "languages": [str(written), normalise(written)] if written else [],
        "bot_url": next((str(url) for url in urls if url), None),
        "has_veto": has_veto(),
        "python": sys.executable,
    }


def facts_for_doctor() -> Json:
    # The root comes last, to win over the stray profiles/default that a multiplexed gateway makes.
    profiles = [*(folder for folder in ROOT.glob("profiles/[!.]*") if folder.is_dir()), ROOT]
    return {
        "profiles": {name_of(folder): about_plugins(folder, *read_yaml(folder)) for folder in profiles},
        "has_token": bool(token()),
        "version": find("hermes_cli", "__version__"),
    }


def has_veto() -> bool:
    return VETO in (find("hermes_cli.plugins", "VALID_HOOKS") or ())


def token() -> str | None:
    """The bot's token, from this profile's secret scope and no other's."""

    def read() -> str | None:
        scope = importlib.import_module("agent.secret_scope")
        if scope.is_multiplex_active():
            scope.set_secret_scope(scope.build_profile_secret_scope(PROFILE))
        return str(scope.get_secret(TOKEN) or "") or None

    try:
        return contextvars.Context().run(read)
    except (ImportError, AttributeError, RuntimeError, OSError) as error:
        warn_once(f"Hermes' secret scope gives no {TOKEN}, so nothing is sent on Telegram: {error}")
        return None


def runner() -> Any:
    """The gateway, if this process is one. Importing its module would change the environment."""
    for module in ("gateway.run", "__main__"):
        if found := getattr(sys.modules.get(module), "_gateway_runner_ref", lambda: None)():
            return found
    return None


def telegram_application() -> Any:
    adapters = dict(getattr(runner(), "adapters", {}))
    found = (adapter for platform, adapter in adapters.items() if getattr(platform, "value", platform) == "telegram")
    return getattr(next(found, None), "_app", None)
