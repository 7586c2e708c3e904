"""Vendors' protocols. Each adapter is a parser without I/O."""

from earmark.telephony.adapter import Adapter
from earmark.telephony.enveloped import Telnyx, Twilio
from earmark.telephony.raw import Asterisk, FreeSwitch, Jambonz, Vonage

ADAPTERS: dict[str, type[Adapter]] = {
    "twilio": Twilio,
    "telnyx": Telnyx,
    "vonage": Vonage,
    "jambonz": Jambonz,
    "freeswitch": FreeSwitch,
    "asterisk": Asterisk,
}
