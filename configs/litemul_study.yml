# The arms of the workflow `litemul-study`. Each is configs/litemul_paper.cfg with the settings given here.

lstm: {}
cnn: &cnn
  # The paper gives no sizes for its CNN.
  components.transformer.model.characters: {"@layers": tinybert_mtl.CNN.v1, units: 30, window: 3}
cnn_crf: &cnn_crf
  <<: *cnn
  vars.crf: true
ner_alone: &ner_alone
  nlp.pipeline: [transformer, ner, trainer]
  components.tagger: null
  components.ner.model.tok2vec: {"@architectures": tinybert_mtl.Listener.v1}
  components.transformer.model.spatial_dropout: 0.3
pos_alone: &pos_alone
  nlp.pipeline: [transformer, tagger, trainer]
  components.ner: null
  components.tagger.weight: 1.0
  components.transformer.model.word_width: 8
  components.transformer.model.characters.units: 8
  components.transformer.model.spatial_dropout: 0.1
  corpora.train.rows: 32
  # 17 epochs.
  training.max_steps: 7310
  training.eval_frequency: 430

lstm_uncased: {vars.cased: false}
cnn_uncased: {<<: *cnn, vars.cased: false}
cnn_crf_uncased: {<<: *cnn_crf, vars.cased: false}
ner_alone_uncased: {<<: *ner_alone, vars.cased: false}
pos_alone_uncased: {<<: *pos_alone, vars.cased: false}

cnn_width_4: {<<: *cnn, components.transformer.model.word_width: 4}
cnn_width_36: {<<: *cnn, components.transformer.model.word_width: 36}
