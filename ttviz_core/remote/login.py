"""Signing in: by the agent, key files and a password, asking for a secret only when nothing else is left."""

import logging
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial

import paramiko

from ttviz_core.basics.errors import first_line
from ttviz_core.remote import agent
from ttviz_core.remote.errors import NeedsSecret, RemoteError
from ttviz_core.remote.keyring import Keyring
from ttviz_core.remote.ssh_config import Hop

_PASSWORD_METHODS = {"password", "keyboard-interactive"}
_HOST_SECONDS = 30


def sign_in(transport: paramiko.Transport, hop: Hop, secrets: Mapping[str, str]) -> str:
    """Returns what the host accepted, in words. `secrets` are the answers to earlier `NeedsSecret` prompts."""
    # paramiko counts the agent's time as the host's.
    transport.auth_timeout = agent.CONFIRM_SECONDS + _HOST_SECONDS
    with ExitStack() as stack:
        keyring = Keyring(hop, secrets, stack)
        try:
            accepted = _SignIn(transport, hop, keyring).run(secrets)
        except RemoteError as error:
            error.add(*dict.fromkeys(keyring.problems))
            raise
    problems = list(dict.fromkeys(keyring.problems))
    for problem in problems:
        logging.getLogger(__name__).warning(problem)
    return " ".join([f"As {hop.user}, with {' and '.join(accepted) or 'no credentials'}.", *problems])


class _SignIn:
    """A host may ask for several proofs in turn. After each that it accepts, it says which methods may follow."""

    def __init__(self, transport: paramiko.Transport, hop: Hop, keyring: Keyring) -> None:
        self._transport, self._hop, self._keyring = transport, hop, keyring
        self._who = f"{hop.user}@{hop.host}"
        self._accepted: list[str] = []
        self._refused: list[str] = []
        self._spent: set[bytes] = set()
        # None until the host has said which methods it takes.
        self._methods: list[str] | None = None

    def run(self, secrets: Mapping[str, str]) -> list[str]:
        self._offer_keys()
        if self._methods is None:
            self._passes(partial(self._transport.auth_none, self._hop.user))
        if _PASSWORD_METHODS.intersection(self._methods or ()):
            self._offer_password(secrets)
            self._offer_keys()
        if not self._transport.is_authenticated():
            raise self._failure()
        return self._accepted

    def _takes_keys(self) -> bool:
        return self._methods is None or "publickey" in self._methods

    def _offer_keys(self) -> None:
        offers = self._keyring.offers()
        # The next offer may ask for a passphrase, so it is fetched only if the host has a use for it.
        while self._takes_keys() and (offer := next(offers, None)):
            if offer.public_blob.key_blob in self._spent:
                continue
            try:
                is_accepted = self._passes(partial(self._transport.auth_publickey, self._hop.user, offer))
            finally:
                if unsigned := isinstance(offer.key, agent.HeldKey) and offer.key.failure:
                    self._keyring.problems.append(
                        f"The agent did not sign with {offer.label.removesuffix(', through the agent')}: {unsigned}. "
                        "Try again, and confirm if it asks."
                    )
            if is_accepted:
                self._accepted.append(offer.label)
            elif not self._takes_keys():
                return
            elif not unsigned:
                self._refused.append(offer.label)
            self._spent.add(offer.public_blob.key_blob)

    def _offer_password(self, secrets: Mapping[str, str]) -> None:
        prompt = f"Password for {self._hop.user}@{self._hop.address}"
        if prompt not in secrets:
            reason = " as well as your key" if self._accepted else ", as it refused your keys" if self._refused else ""
            raise NeedsSecret(f"{self._who} needs a password{reason}.", prompt)
        if secrets[prompt]:
            if not self._passes(partial(self._transport.auth_password, self._hop.user, secrets[prompt])):
                raise NeedsSecret(f"{self._who} refused that password.", prompt)
            self._accepted.append("a password")

    def _passes(self, attempt: Callable[[], list[str]]) -> bool:
        try:
            self._methods = attempt()
        except paramiko.BadAuthenticationType as refusal:
            self._methods = refusal.allowed_types
            return False
        except (paramiko.SSHException, OSError, EOFError) as error:
            # Only its wording tells paramiko's time-out from a refusal.
            if self._transport.is_active() and "timeout" not in str(error):
                return False
            raise self._broken_off(error) from None
        return True

    def _broken_off(self, error: Exception) -> RemoteError:
        if self._refused and not self._transport.is_active():
            return RemoteError(
                f"{self._hop.host} hung up after refusing several of your keys for the user {self._hop.user}. "
                "Check the user name, and name the right key file in the connection."
            )
        return RemoteError(
            f"{self._hop.address} broke off the sign-in of {self._hop.user}: {first_line(error)}. "
            "Check that ssh can sign in."
        )

    def _failure(self) -> RemoteError:
        refused = ", ".join(dict.fromkeys(self._refused))
        methods = ", ".join(self._methods or ()) or "nothing"
        if self._accepted:
            passed = f"{self._who} accepted {' and '.join(self._accepted)}"
            if not self._takes_keys():
                return RemoteError(f"{passed}, but also asks for {methods}. Ask its administrator to let keys suffice.")
            return RemoteError(
                f"{passed}, but asks for another key as well{refused and f', and refused {refused}'}. "
                "Give each key an IdentityFile line in the SSH config, and name no key file in the connection."
            )
        if refused:
            return RemoteError(
                f"{self._who} refused {refused}. Check the user name, and that the public key "
                "is in ~/.ssh/authorized_keys on the host (ssh-copy-id puts it there)."
            )
        if not self._takes_keys():
            return RemoteError(f"{self._who} takes no keys, only {methods}. Ask its administrator to allow them.")
        advice = "" if self._keyring.problems else " Name a key file, or load one into ssh-agent with ssh-add."
        return RemoteError(f"There is no key to sign in to {self._who} with.{advice}")
