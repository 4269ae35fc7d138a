# The public names. Type checkers read this file, and so does lazy_loader at run time.

from . import analysis as analysis
from . import datasets as datasets
from . import figures as figures
from . import gaze as gaze
from . import two_step as two_step
from .data.data import Data as Data
from .data.readers import read as read
from .data.trackers import read_tracker as read_tracker
from .data.writers import convert as convert
from .data.writers import write as write
from .errors import InputError as InputError
from .errors import LimitError as LimitError
from .figures.data_check import Check as Check
from .figures.data_check import check as check
from .figures.report import report as report
from .inference.bayes.posterior import Posterior as Posterior
from .inference.bayes.sampling import sample as sample
from .inference.comparison.comparing import compare as compare
from .inference.comparison.result import ModelComparison as ModelComparison
from .inference.fitting import fit as fit
from .inference.prediction import predict as predict
from .inference.quantiles.fitting import fit_quantiles as fit_quantiles
from .inference.quantiles.result import QuantileFit as QuantileFit
from .inference.recovery.candidates import Candidate as Candidate
from .inference.recovery.recovering import recover as recover
from .inference.recovery.result import Recovery as Recovery
from .inference.reliability import reliability as reliability
from .inference.result import Fit as Fit
from .inference.saving.hashes import data_hash as data_hash
from .inference.saving.storage import load as load
from .inference.saving.storage import provenance as provenance
from .kernels.threads import set_threads as set_threads
from .models.addm import ADDM as ADDM
from .models.glam import GLAM as GLAM
from .models.rules import rule as rule
from .models.simulation import simulate as simulate
from .models.simulation import simulate_in_chunks as simulate_in_chunks
from .models.verbs import jax_loglik as jax_loglik
from .models.verbs import loglik as loglik
from .models.verbs import score as score
from .units import convert_units as convert_units

__version__: str
from . import output as output
