from .brainnet import brainnet_files as brainnet_files
from .methods import methods_text as methods_text
from .page import report_html as report_html
from .page import write_report as write_report
