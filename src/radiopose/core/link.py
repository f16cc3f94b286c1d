"""Names of radio links."""

from typing import NamedTuple


class Link(NamedTuple):
    """One path from a sending to a receiving antenna: `sender[/antenna]>receiver[/antenna]`."""

    sender: str
    receiver: str
    sender_antenna: str = ""
    receiver_antenna: str = ""

    @classmethod
    def parse(cls, name: str) -> "Link":
        sending, _, receiving = name.partition(">")
        sender, _, sender_antenna = sending.partition("/")
        receiver, _, receiver_antenna = receiving.partition("/")
        return cls(sender, receiver, sender_antenna, receiver_antenna)

    @property
    def nodes(self) -> tuple[str, str]:
        return self.sender, self.receiver

    def __str__(self) -> str:
        ends = (self.sender, self.sender_antenna), (self.receiver, self.receiver_antenna)
        return ">".join(f"{node}/{antenna}" if antenna else node for node, antenna in ends)
