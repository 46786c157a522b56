from frameworks.studies.questionnaires.responses import AnswerForm as AnswerForm
