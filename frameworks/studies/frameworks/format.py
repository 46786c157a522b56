from frameworks.studies.frameworks.files import DIMENSION_TEXTS as DIMENSION_TEXTS
from frameworks.studies.frameworks.files import FRAMEWORK_TEXTS as FRAMEWORK_TEXTS
from frameworks.studies.frameworks.files import document_of as document_of
from frameworks.studies.frameworks.files import parse as parse
