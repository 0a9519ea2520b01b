from .auditing.whole import Audit as Audit
from .auditing.whole import audit as audit
from .auditing.whole import audit_if_changed as audit_if_changed
from .comparing.comparison import Comparison as Comparison
from .comparing.comparison import compare as compare
