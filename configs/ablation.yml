# The arms of the workflow `ablation`. Each is configs/best.cfg from the pretrained backbone, with the settings given here.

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
teacher_on_labelled:
  corpora.train.boosts.more_opinions: 0
  corpora.train.boosts.more_statements: 0
  corpora.train.boosts.more_tweets: 0
  corpora.train.boosts.more_prose: 0
teacher: {}
hidden:
  components.hidden: {factory: mtl_imitation}
  teachers.hidden: {source: "${paths.teacher}", sets: [sst2, conll2003, stsb, more_opinions, more_statements], max_shards: 1}
embeddings:
  components.embeddings:
    factory: mtl_imitation
    model: {tok2vec: {channel: embeddings}}
  teachers.embeddings: {source: training/teacher/latest/best, sets: [sst2, conll2003, stsb], max_shards: 1}
