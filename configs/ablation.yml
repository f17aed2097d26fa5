# The arms of the workflow `ablation`. Each is configs/best.cfg with the settings given here.

labels: &labels
  teachers: {}
dynamic:
  <<: *labels
  components.trainer.loss_balance: dynamic
moving_average:
  <<: *labels
  components.trainer.loss_balance: moving_average
uncertainty:
  <<: *labels
  components.trainer.loss_balance: uncertainty
contrastive:
  <<: *labels
  components.alike_texts: {factory: mtl_contrastive, head: sentiment}
  components.alike_pairs: {factory: mtl_contrastive, head: paraphrase, model: {reads: pair}}
checkpoint_teachers:
  paths.lessons: training/ablation/lessons
  teachers:
    sentiment: {source: distilbert/distilbert-base-uncased-finetuned-sst-2-english, sets: [sst2, more_opinions], max_shards: 2}
    ner: {source: dslim/bert-base-NER, sets: [conll2003, more_tweets], max_shards: 1}
teachers_on_labelled:
  corpora.train.boosts.more_opinions: 0
  corpora.train.boosts.more_questions: 0
  corpora.train.boosts.more_statements: 0
  corpora.train.boosts.more_tweets: 0
  corpora.train.boosts.more_prose: 0
teachers: {}
hidden: &hidden
  components.hidden_texts: {factory: mtl_imitation}
  components.hidden_pairs: {factory: mtl_imitation}
  teachers.hidden_texts: {source: "${paths.teacher_texts}", sets: [sst2, conll2003, tweebank_ner, more_opinions, more_tweets], max_shards: 2}
  teachers.hidden_pairs: {source: "${paths.teacher_pairs}", sets: [qqp, stsb, more_statements], max_shards: 2}
embeddings:
  components.embeddings:
    factory: mtl_imitation
    model: {tok2vec: {channel: embeddings}}
  teachers.embeddings: {source: "${paths.teacher_texts}", sets: [sst2, conll2003, stsb, qqp], max_shards: 1}
