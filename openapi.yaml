openapi: 3.0.3
info:
  title: regretd
  version: "1"
  description: |
    The minimax regret of logistic and softmax models, and online forecasts from Bayesian mixtures.
    Every loss and regret is in nats, and every estimate comes with its method and an honest error.

    **One table shape serves every route.** As JSON, the rows and all settings go in the body. As CSV
    with a header row, as a workbook or as NDJSON, the settings go in the query string, lists comma-separated. Backticks
    quote a name in any list. A body may be sent with `Content-Encoding: gzip`, and `Accept: text/csv` asks for forecasts,
    weights or a ranking as a table. `Accept: text/csv; table=NAME` picks another of the reply's tables: `tests`, `forecasts` or
    `fitted` of `/fit`, and `inclusion`, `forecasts` or `weights` of `/select`.

    Errors are problem documents (RFC 9457) whose `detail` names the field, row or line, and the remedy.
servers:
  - url: .
security:
  - token: []
tags:
  - name: Regret
  - name: Models
  - name: Forecasts
  - name: Streams
    description: Forecasters that last. `/predict` with `stream` plays them.
  - name: Jobs
    description: 'Long work, asked for with the header `Prefer: respond-async`.'
  - name: Operations

paths:
  /regret:
    post:
      operationId: regret
      tags: [Regret]
      summary: The minimax regret of a feature set
      description: |
        The log of the Shtarkov sum: how much more loss than the best weights in hindsight the best possible
        forecaster must accept on these rows, whatever the labels turn out to be. Labels serve only to count the classes.
        With `a`, the weights in hindsight also pay a‖θ‖².
        Converged replies are cached; send `Cache-Control: no-cache` to compute afresh.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
        - $ref: '#/components/parameters/method_query'
        - $ref: '#/components/parameters/repeat_query'
        - $ref: '#/components/parameters/a_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/timeout_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/successes_query'
        - $ref: '#/components/parameters/trials_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/formula_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/reference_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
        - $ref: '#/components/parameters/skip_query'
        - $ref: '#/components/parameters/na_query'
        - $ref: '#/components/parameters/sheet_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RegretRequest'}
            example: {features: [[1, 0], [1, 1], [1, 2], [1, 3]], counts: [5, 5, 5, 5]}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
            examples: {doses: {summary: 'Send it with ?count=n', value: "dose,n\n0,5\n1,5\n2,5\n3,5\n"}}
          text/tab-separated-values:
            schema: {$ref: '#/components/schemas/TSV'}
            examples: {doses: {summary: 'Send it with ?count=n', value: "dose\tn\n0\t5\n1\t5\n2\t5\n3\t5\n"}}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema: {$ref: '#/components/schemas/Workbook'}
      responses:
        '200':
          description: The regret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Regret'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}

  /fit:
    post:
      operationId: fit
      tags: [Models]
      summary: Fit a logistic or softmax model
      description: |
        Weights with standard errors, intervals and odds ratios, and a test for each term. A row without a label is
        forecast, not fitted. The order of the rows changes nothing.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
        - $ref: '#/components/parameters/a_query'
        - $ref: '#/components/parameters/fitted_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/timeout_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/successes_query'
        - $ref: '#/components/parameters/trials_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/formula_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/reference_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
        - $ref: '#/components/parameters/skip_query'
        - $ref: '#/components/parameters/na_query'
        - $ref: '#/components/parameters/sheet_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/FitRequest'}
            example:
              features: [{soil: clay}, {soil: clay}, {soil: sand}, {soil: sand}, {soil: sand}]
              labels: [died, grew, died, grew, null]
              counts: [20, 5, 8, 17, 1]
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome&count=n', value: "soil,outcome,n\nclay,died,20\nclay,grew,5\nsand,died,8\nsand,grew,17\n"}}
          text/tab-separated-values:
            schema: {$ref: '#/components/schemas/TSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome&count=n', value: "soil\toutcome\tn\nclay\tdied\t20\nclay\tgrew\t5\nsand\tdied\t8\nsand\tgrew\t17\n"}}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema: {$ref: '#/components/schemas/Workbook'}
      responses:
        '200':
          description: The model.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Fit'}
            text/csv:
              schema: {type: string}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}

  /select:
    post:
      operationId: select
      tags: [Models]
      summary: Which feature set describes the labels best
      description: |
        Ranks feature sets by code length: the best loss in hindsight, plus the regret of the code, plus the cost of the
        search. With no candidates it searches the main effects, squares and two-way interactions of the columns that
        `terms` and `ignore` leave. Rows without a label are forecast by an average over the models.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
        - $ref: '#/components/parameters/candidate_query'
        - $ref: '#/components/parameters/code_query'
        - $ref: '#/components/parameters/keep_query'
        - $ref: '#/components/parameters/main_effects_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/timeout_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/successes_query'
        - $ref: '#/components/parameters/trials_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/formula_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/reference_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
        - $ref: '#/components/parameters/skip_query'
        - $ref: '#/components/parameters/na_query'
        - $ref: '#/components/parameters/sheet_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SelectRequest'}
            example:
              features: [{soil: clay}, {soil: clay}, {soil: sand}, {soil: sand}]
              labels: [died, grew, died, grew]
              counts: [20, 5, 8, 17]
              candidates: [[], [soil]]
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome&count=n', value: "soil,outcome,n\nclay,died,20\nclay,grew,5\nsand,died,8\nsand,grew,17\n"}}
          text/tab-separated-values:
            schema: {$ref: '#/components/schemas/TSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome&count=n', value: "soil\toutcome\tn\nclay\tdied\t20\nclay\tgrew\t5\nsand\tdied\t8\nsand\tgrew\t17\n"}}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema: {$ref: '#/components/schemas/Workbook'}
      responses:
        '200':
          description: The ranking, shortest code first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Selection'}
            text/csv:
              schema: {type: string}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}

  /columns:
    post:
      operationId: describeColumns
      tags: [Models]
      summary: What a table's columns hold, and their likely roles
      description: Nothing is refused for what a column holds. Its `note` says what another route would refuse.
      parameters:
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
        - $ref: '#/components/parameters/skip_query'
        - $ref: '#/components/parameters/na_query'
        - $ref: '#/components/parameters/sheet_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/ColumnsRequest'}
            example: {features: [{dose: 1, outcome: well}, {dose: 2, outcome: ill}]}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
          text/tab-separated-values:
            schema: {$ref: '#/components/schemas/TSV'}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema: {$ref: '#/components/schemas/Workbook'}
      responses:
        '200':
          description: The columns. One of few whole numbers lists them as `levels`.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/TableDescription'}
        default: {$ref: '#/components/responses/Problem'}

  /predict:
    post:
      operationId: predict
      tags: [Forecasts]
      summary: Forecast each row, then learn it
      description: |
        Each row is forecast first, then learned if it has a label. Forecasts depend only on the settings and the
        rows learned so far.

        With NDJSON each line is answered as soon as it arrives, while the request is still open, and `classes`
        defaults to 2. An error before any line is answered has its usual status. A later one ends the reply with a line `{"error": PROBLEM}`; the lines before it were learned.

        With `stream`, and no other settings, the rows go to that stream and are durable before they are answered. A row
        with an id is learned once however often it is sent, and its label may come later without its features. An
        invalid JSON or CSV request teaches nothing.

        In NDJSON and in streams a column may hold both numbers and words, and no row makes a later one invalid.
      parameters:
        - $ref: '#/components/parameters/idempotency_key_header'
        - $ref: '#/components/parameters/stream_query'
        - $ref: '#/components/parameters/strategy_query'
        - $ref: '#/components/parameters/a_query'
        - $ref: '#/components/parameters/concentration_query'
        - $ref: '#/components/parameters/text_query'
        - $ref: '#/components/parameters/experts_query'
        - $ref: '#/components/parameters/ordered_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/successes_query'
        - $ref: '#/components/parameters/trials_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/formula_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
        - $ref: '#/components/parameters/skip_query'
        - $ref: '#/components/parameters/na_query'
        - $ref: '#/components/parameters/sheet_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PredictRequest'}
            example: {strategy: bayes, a: 0.5, classes: 3, features: [[1, 0.2], [1, -1.4]], labels: [2, null]}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome', value: "soil,outcome\nclay,died\nsand,grew\nsand,\n"}}
          text/tab-separated-values:
            schema: {$ref: '#/components/schemas/TSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome', value: "soil\toutcome\nclay\tdied\nsand\tgrew\nsand\t\n"}}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema: {$ref: '#/components/schemas/Workbook'}
          application/x-ndjson:
            schema: {$ref: '#/components/schemas/RoundLines'}
          application/jsonl:
            schema: {$ref: '#/components/schemas/RoundLines'}
      responses:
        '200':
          description: A forecast for each row.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Forecasts'}
            text/csv:
              schema: {type: string}
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/ForecastLine'}
        default: {$ref: '#/components/responses/Problem'}

  /audit:
    post:
      operationId: audit
      tags: [Forecasts]
      summary: How good were these forecasts
      description: |
        Fits the best fixed weights to a labelled table in hindsight, and gives the regret of anyone's forecasts against
        them. `tolerance`, `seed` and `timeout` govern the minimax regret, which gets 2 seconds unless `timeout` is given.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
        - $ref: '#/components/parameters/a_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/timeout_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/successes_query'
        - $ref: '#/components/parameters/trials_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/forecast_query'
        - $ref: '#/components/parameters/formula_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/reference_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
        - $ref: '#/components/parameters/skip_query'
        - $ref: '#/components/parameters/na_query'
        - $ref: '#/components/parameters/sheet_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AuditRequest'}
            example: {features: [[1, 0], [1, 0], [1, 1], [1, 1], [1, 1]], labels: [0, 1, 1, 1, 0], forecasts: [0.5, 0.3, 0.5, 0.7, 0.8], a: 0.5}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome&count=n', value: "soil,outcome,n\nclay,died,20\nclay,grew,5\nsand,died,8\nsand,grew,17\n"}}
          text/tab-separated-values:
            schema: {$ref: '#/components/schemas/TSV'}
            examples: {soils: {summary: 'Send it with ?label=outcome&count=n', value: "soil\toutcome\tn\nclay\tdied\t20\nclay\tgrew\t5\nsand\tdied\t8\nsand\tgrew\t17\n"}}
          application/vnd.openxmlformats-officedocument.spreadsheetml.sheet:
            schema: {$ref: '#/components/schemas/Workbook'}
      responses:
        '200':
          description: The audit.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Audit'}
            text/csv:
              schema: {type: string}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}

  /simulate:
    post:
      operationId: simulate
      tags: [Forecasts]
      summary: Play the lower bound's adversary against a strategy
      description: |
        The rows cycle through the unit vectors, and each draws its class probabilities once from a Dirichlet distribution.
        No strategy's mean regret can grow more slowly than dimension × (classes − 1)/2 × ln rounds.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/SimulateRequest'}
            example: {dimension: 2, classes: 3, rounds: 1000, trials: 50, a: 0.1, strategy: dirichlet}
      responses:
        '200':
          description: The regret as the rounds grow.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Simulation'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}

  /streams:
    get:
      operationId: listStreams
      tags: [Streams]
      summary: List the streams by name
      parameters:
        - {name: contains, in: query, description: Only the names that hold this text., schema: {type: string}}
        - {name: after, in: query, description: The `next` of the previous page., schema: {type: string}}
        - {name: limit, in: query, description: The most streams on a page; 100 by default., schema: {type: integer, minimum: 1, maximum: 1000}}
      responses:
        '200':
          description: A page of streams, without their weights.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/StreamList'}
        default: {$ref: '#/components/responses/Problem'}

  /streams/{name}:
    put:
      operationId: createStream
      tags: [Streams]
      summary: Make a stream, or copy one
      parameters:
        - $ref: '#/components/parameters/name_path'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StreamSettings'}
            example: {classes: [skipped, clicked], label_window: 3600, default_label: skipped}
      responses:
        '200':
          description: It exists with the same settings.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stream'}
        '201':
          description: It was made.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stream'}
        default: {$ref: '#/components/responses/Problem'}
    get:
      operationId: getStream
      tags: [Streams]
      summary: A stream's settings, totals and strongest weights
      parameters:
        - $ref: '#/components/parameters/name_path'
      responses:
        '200':
          description: The stream.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stream'}
        default: {$ref: '#/components/responses/Problem'}
    patch:
      operationId: changeStream
      tags: [Streams]
      summary: Add classes to a stream, or change what it keeps
      parameters:
        - $ref: '#/components/parameters/name_path'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/StreamChange'}
            example: {retain: 1000000}
      responses:
        '200':
          description: The stream as it now is.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Stream'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: deleteStream
      tags: [Streams]
      summary: Remove a stream and its data
      parameters:
        - $ref: '#/components/parameters/name_path'
      responses:
        '204': {description: It is gone.}
        default: {$ref: '#/components/responses/Problem'}

  /streams/{name}/weights:
    get:
      operationId: streamWeights
      tags: [Streams]
      summary: A stream's weights, strongest first
      parameters:
        - $ref: '#/components/parameters/name_path'
        - {name: offset, in: query, description: How many of the strongest to pass over., schema: {type: integer, minimum: 0}}
        - {name: limit, in: query, description: The most weights on a page; 200 by default., schema: {type: integer, minimum: 1, maximum: 10000}}
      responses:
        '200':
          description: A page of weights.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/BeliefList'}
        default: {$ref: '#/components/responses/Problem'}

  /streams/{name}/regret:
    get:
      operationId: streamRegret
      tags: [Streams]
      summary: Audit a stream's history
      description: '`/audit` of the forecasts that the stream gave, with `curve` and `guaranteed`. `a` defaults to the stream''s own.'
      parameters:
        - $ref: '#/components/parameters/name_path'
        - $ref: '#/components/parameters/a_query'
        - $ref: '#/components/parameters/timeout_query'
        - {name: last, in: query, description: Audit only this many of the latest rounds., schema: {type: integer, format: int64, minimum: 1}}
      responses:
        '200':
          description: The audit.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Audit'}
        default: {$ref: '#/components/responses/Problem'}

  /streams/{name}/rounds:
    get:
      operationId: streamRounds
      tags: [Streams]
      summary: Export a stream's rounds
      description: A line for each round in learning order, with its forecast as it was given. `/predict` reads them back.
      parameters:
        - $ref: '#/components/parameters/name_path'
      responses:
        '200':
          description: The rounds.
          content:
            application/x-ndjson:
              schema: {$ref: '#/components/schemas/RoundLine'}
        default: {$ref: '#/components/responses/Problem'}

  /jobs/{id}:
    get:
      operationId: getJob
      tags: [Jobs]
      summary: A job's state, and at the end its result
      parameters:
        - $ref: '#/components/parameters/id_path'
      responses:
        '200': {$ref: '#/components/responses/JobStatus'}
        default: {$ref: '#/components/responses/Problem'}
    delete:
      operationId: cancelJob
      tags: [Jobs]
      summary: Cancel a job that has not ended
      parameters:
        - $ref: '#/components/parameters/id_path'
      responses:
        '200': {$ref: '#/components/responses/JobStatus'}
        default: {$ref: '#/components/responses/Problem'}

  /healthz:
    get:
      operationId: health
      tags: [Operations]
      summary: Whether the process is alive
      security: []
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Problem'}

  /readyz:
    get:
      operationId: ready
      tags: [Operations]
      summary: Whether it can serve
      description: Answers 503 while storage is failing or the service is stopping.
      security: []
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Problem'}

  /metrics:
    get:
      operationId: metrics
      tags: [Operations]
      summary: Prometheus metrics
      security: []
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Problem'}

  /metrics/streams:
    get:
      operationId: streamMetrics
      tags: [Operations]
      summary: Prometheus metrics for each stream
      description: They hold the streams' names, so they need the token.
      responses:
        '200': {$ref: '#/components/responses/Text'}
        default: {$ref: '#/components/responses/Problem'}

  /openapi.yaml:
    get:
      operationId: specification
      tags: [Operations]
      summary: This document
      security: []
      responses:
        '200':
          description: The OpenAPI document.
          content:
            application/yaml:
              schema: {type: object}
        default: {$ref: '#/components/responses/Problem'}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed when the service was started with a token, or listens beyond loopback without `--no-auth`.

  responses:
    Accepted:
      description: The request is now a job.
      headers:
        Location: {required: true, description: Where to follow it., schema: {type: string}}
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Job'}
    JobStatus:
      description: The job.
      content:
        application/json:
          schema: {$ref: '#/components/schemas/Job'}
    Text:
      description: Plain text.
      content:
        text/plain:
          schema: {type: string}
    Problem:
      description: |
        | Status | When |
        | --- | --- |
        | 400 | Not valid by this document: syntax, type, range, an unknown field or query parameter. |
        | 401, 403 | No valid token; a request from another origin or under an unknown host name. |
        | 404, 409 | No such stream or job; a stream of that name has other settings. |
        | 408, 413, 415 | The body came too slowly, is past a stated size, or is of a type that the route does not read. |
        | 422 | Valid but impossible: ragged rows, an unknown class, work that cannot finish in time. |
        | 503 | The queue is full, storage is failing or the service is stopping. Try again after `Retry-After` seconds. |
      headers:
        Retry-After:
          schema: {type: integer}
      content:
        application/problem+json:
          schema: {$ref: '#/components/schemas/Problem'}

  parameters:
    prefer_header:
      name: Prefer
      in: header
      description: '`respond-async` runs the request as a job.'
      schema: {type: string}
    idempotency_key_header:
      name: Idempotency-Key
      in: header
      description: For a stream. For a day, the same key and body get the first reply and teach nothing. Another body is a 422.
      schema: {type: string, minLength: 1, maxLength: 256}
    name_path: {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/StreamName'}}
    id_path: {name: id, in: path, required: true, schema: {type: string}}
    stream_query: {name: stream, in: query, schema: {$ref: '#/components/schemas/StreamName'}}
    method_query: {name: method, in: query, schema: {$ref: '#/components/schemas/Method'}}
    repeat_query: {name: repeat, in: query, schema: {$ref: '#/components/schemas/Repeat'}}
    candidate_query:
      name: candidate
      in: query
      allowEmptyValue: true
      description: One candidate, as a list of terms or, after a `~`, a formula. Repeat it for each. An empty one is the intercept alone.
      schema: {type: array, items: {type: string, nullable: true}}
    tolerance_query: {name: tolerance, in: query, schema: {$ref: '#/components/schemas/Tolerance'}}
    timeout_query: {name: timeout, in: query, schema: {$ref: '#/components/schemas/Timeout'}}
    seed_query: {name: seed, in: query, schema: {$ref: '#/components/schemas/Seed'}}
    strategy_query: {name: strategy, in: query, schema: {$ref: '#/components/schemas/Strategy'}}
    a_query: {name: a, in: query, schema: {$ref: '#/components/schemas/Penalty'}}
    concentration_query: {name: concentration, in: query, schema: {$ref: '#/components/schemas/Concentration'}}
    terms_query: {name: terms, in: query, explode: false, allowEmptyValue: true, schema: {$ref: '#/components/schemas/Terms'}}
    formula_query: {name: formula, in: query, schema: {$ref: '#/components/schemas/Formula'}}
    reference_query: {name: reference, in: query, explode: false, schema: {$ref: '#/components/schemas/Reference'}}
    fitted_query: {name: fitted, in: query, schema: {$ref: '#/components/schemas/Fitted'}}
    code_query: {name: code, in: query, schema: {$ref: '#/components/schemas/Code'}}
    keep_query: {name: keep, in: query, explode: false, schema: {$ref: '#/components/schemas/Keep'}}
    main_effects_query: {name: main_effects, in: query, schema: {$ref: '#/components/schemas/MainEffects'}}
    text_query: {name: text, in: query, explode: false, schema: {$ref: '#/components/schemas/TextColumns'}}
    experts_query: {name: experts, in: query, explode: false, schema: {$ref: '#/components/schemas/Experts'}}
    ordered_query: {name: ordered, in: query, schema: {$ref: '#/components/schemas/Ordered'}}
    ignore_query: {name: ignore, in: query, explode: false, schema: {$ref: '#/components/schemas/Ignore'}}
    categorical_query: {name: categorical, in: query, explode: false, schema: {$ref: '#/components/schemas/Categorical'}}
    intercept_query: {name: intercept, in: query, schema: {$ref: '#/components/schemas/Intercept'}}
    fold_case_query: {name: fold_case, in: query, schema: {$ref: '#/components/schemas/FoldCase'}}
    missing_query: {name: missing, in: query, schema: {$ref: '#/components/schemas/Missing'}}
    classes_query:
      name: classes
      in: query
      description: The number of classes, or their names in order, comma-separated.
      schema: {type: string, minLength: 1}
    label_query:
      name: label
      in: query
      description: The CSV column that holds the labels.
      schema: {type: string, minLength: 1}
    count_query:
      name: count
      in: query
      description: The CSV column that says how many rounds each row stands for.
      schema: {type: string, minLength: 1}
    successes_query:
      name: successes
      in: query
      description: With `trials`, in place of `label` and `count`, the CSV column that counts each row's outcomes of the second class.
      schema: {type: string, minLength: 1}
    trials_query:
      name: trials
      in: query
      description: The CSV column that counts each row's outcomes of both classes.
      schema: {type: string, minLength: 1}
    id_query:
      name: id
      in: query
      description: The CSV column that identifies each row. It is not a feature.
      schema: {type: string, minLength: 1}
    forecast_query:
      name: forecast
      in: query
      explode: false
      description: The CSV columns that hold the forecasts, one for each class or, with two classes, one for the second.
      schema: {type: array, items: {type: string}}
    delimiter_query:
      name: delimiter
      in: query
      description: What separates a CSV's cells, where that is ambiguous.
      schema: {type: string, enum: [comma, semicolon, tab, pipe]}
    decimal_query:
      name: decimal
      in: query
      description: The decimal mark of a CSV, where that is ambiguous.
      schema: {type: string, enum: [point, comma]}
    skip_query:
      name: skip
      in: query
      description: How many rows under the header are not data, such as a survey's questions. Unless it is given, a first row that is unlike the rest is refused.
      schema: {type: integer, minimum: 0}
    na_query:
      name: na
      in: query
      explode: false
      allowEmptyValue: true
      description: The cells that mean missing, in place of the default list. An empty cell always does.
      schema: {type: array, items: {type: string, nullable: true}}
    sheet_query:
      name: sheet
      in: query
      description: Which sheet of a workbook to read, when several hold data.
      schema: {type: string, minLength: 1}

  schemas:
    Problem:
      type: object
      additionalProperties: false
      required: [title, status, detail]
      properties:
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: The cause and the remedy.}
        request_id: {type: string, description: Finds the request in the log.}
      example: {title: Unprocessable Entity, status: 422, detail: 'there are 2 rows and 1 counts: give one count a row'}

    CSV:
      type: string
      description: A table with a header row, read as named rows. Declare a `charset` unless it is UTF-8.
      example: "dose,n\n0,5\n1,5\n2,5\n3,5\n"
    TSV:
      type: string
      description: A CSV whose cells are separated by tabs.
      example: "dose\tn\n0\t5\n1\t5\n2\t5\n3\t5\n"
    Workbook:
      type: string
      format: binary
      x-go-type: '[]byte'
      description: An `.xlsx` file. One sheet of it is read as a CSV would be.
    Row:
      description: |
        An array of numbers is used exactly as given. An object of named values is encoded: numbers stay numeric,
        strings and booleans are categories with a column for every level, and an intercept is added.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      anyOf:
        - {type: array, items: {type: number, nullable: true}}
        - {type: object, additionalProperties: {$ref: '#/components/schemas/Cell'}}
    Cell:
      description: A number, a category or a missing value. For `/predict`, also a list of tags or a vector of numbers.
      x-go-type: any
      nullable: true
      x-omitempty: true
      anyOf:
        - {type: number, nullable: true}
        - {type: string}
        - {type: boolean}
        - {type: array, items: {type: string}}
        - {type: array, items: {type: number, nullable: true}}
    Features:
      description: The rows, all arrays or all objects.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      type: array
      minItems: 1
      items: {$ref: '#/components/schemas/Row'}
    Label:
      description: A class, a vector of probabilities (a soft outcome), or null for none.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      nullable: true
      x-omitempty: true
      anyOf:
        - {type: number, nullable: true}
        - {type: string}
        - {type: boolean}
        - {type: array, items: {type: number}}
    Labels:
      description: |
        One label a row. Without class names, 0/1, -1/1 and false/true are two classes, the positive one second;
        other numbers are indices from 0 and need `classes`; strings are names, sorted.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      type: array
      items: {$ref: '#/components/schemas/Label'}
    Counts:
      description: How many rounds each row stands for, 1 by default. Whole frequencies, not survey weights.
      type: array
      items: {type: integer, format: int64, minimum: 0}
    ID:
      description: Identifies a row.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      nullable: true
      x-omitempty: true
      anyOf: [{type: string, nullable: true}, {type: integer}]
    IDs:
      description: One id a row.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      type: array
      items: {$ref: '#/components/schemas/ID'}
    Classes:
      description: The number of classes, or a list of names that the labels match. It fixes the order of every forecast.
      x-go-type: any
      x-go-type-skip-optional-pointer: true
      anyOf:
        - {type: integer, minimum: 2}
        - {type: array, minItems: 2, items: {anyOf: [{type: string}, {type: number}, {type: boolean}]}}
    Terms:
      description: |
        The terms to use: columns, `log(x)`, powers such as `x^2`, and interactions such as `class:sex`. A power or an
        interaction brings its main effects. By default, every column that has no other role and is not in `ignore`.
      type: array
      items: {type: string}
    Formula:
      description: |
        The label and terms in R's notation, such as `low ~ age * factor(race) + log(weight) + I(age^2)`. It reads
        `~ + - * : ( ) .`, `- 1` and `cbind(successes, failures)`. A space between two terms means `+`.
      type: string
      minLength: 1
    Reference:
      description: The levels to measure the others from, such as `race=white`. By default, the first in sorted order.
      type: array
      items: {type: string}
    Ignore:
      description: Columns to leave out.
      type: array
      items: {type: string}
    Categorical:
      description: Columns to read as categories whatever they hold, such as numeric codes.
      type: array
      items: {type: string}
    Intercept:
      description: Whether named rows get an intercept. They do by default.
      type: boolean
    FoldCase:
      description: Whether categories that differ only in letter case are one. Unset, meeting such a pair in a CSV is a 422.
      type: boolean
    Missing:
      description: What becomes of an empty, `NA` or null cell in a used column. The default is `error`, but `adaptive` takes them as they come.
      type: string
      enum: [error, drop, category]
    TableSettings:
      description: Every setting that says how to read a table. Each route takes some of them, in its body or its query.
      type: object
      properties:
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        reference: {$ref: '#/components/schemas/Reference'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        text: {$ref: '#/components/schemas/TextColumns'}
        experts: {$ref: '#/components/schemas/Experts'}
        label: {type: string}
        count: {type: string}
        successes: {type: string}
        trials: {type: string}
        id: {type: string}
        delimiter: {type: string}
        decimal: {type: string}
        sheet: {type: string}
        forecast: {type: array, items: {type: string}}
        na: {type: array, items: {type: string}}
        skip: {type: integer}
    RunSettings:
      description: The settings of every route that can run as a job.
      type: object
      properties:
        timeout: {$ref: '#/components/schemas/Timeout'}
        seed: {$ref: '#/components/schemas/Seed'}
    Column:
      description: How a column of a named table was read.
      type: object
      additionalProperties: false
      required: [name, role]
      properties:
        name: {type: string, x-order: 1}
        role: {type: string, description: 'Such as `feature`, `label`, `count` or `ignored`.'}
        kind: {type: string, enum: [numeric, categorical, mixed, tags, vector, text]}
        levels: {type: array, items: {type: string}, description: The first 50 levels.}
        level_count: {type: integer}
        missing: {type: integer, description: The number of missing cells.}
        note: {type: string}
    Columns:
      x-order: 100
      description: How each column of a named table was read.
      type: array
      items: {$ref: '#/components/schemas/Column'}
    ColumnsRequest:
      type: object
      additionalProperties: false
      required: [features]
      properties:
        features: {$ref: '#/components/schemas/Features'}
    TableDescription:
      type: object
      additionalProperties: false
      required: [rows, columns, suggested]
      properties:
        rows: {type: integer}
        suggested: {$ref: '#/components/schemas/Roles'}
        columns: {$ref: '#/components/schemas/Columns'}
        notes: {$ref: '#/components/schemas/Notes'}
    Roles:
      description: A guess at the columns' roles, for a person to confirm.
      type: object
      additionalProperties: false
      properties:
        label: {type: string}
        count: {type: string}
        trials: {type: string, description: 'If there is one, `label` is the column of `successes`.'}
        ignore: {$ref: '#/components/schemas/Ignore'}
    Dropped:
      description: The number of rows that `missing=drop` removed.
      type: integer
    Notes:
      description: What was done to a CSV beyond plain reading, such as skipping a title.
      type: array
      items: {type: string}

    Method:
      description: |
        - `exact`: the Shtarkov sum. `error` bounds its rounding.
        - `sampled`: a Monte Carlo estimate of the same number, at any size. `error` is the half-width of a 95% interval.
        - `asymptotic`: the large-sample formula. `error` is the integral's, and says nothing of the distance to the true regret.
        - `auto` (the default): `exact` when that is quick or `tolerance` needs it, otherwise `sampled`.
        - `bounds` (only in replies): no estimate was reached, so `regret` is a point of the bracket and `error` spans it.
        - `laplace` (only in `/select`'s replies): no time was left to sample the mixture's evidence, so `regret` is Laplace's
          approximation and `error` a wide allowance.
      type: string
      enum: [auto, exact, sampled, asymptotic, bounds, laplace]
      x-order: 3
    Tolerance:
      description: The `error` to reach. The default is 0.01; 1e-6 for `asymptotic` with up to 3 parameters; 0.1 for `/select`'s `mixture`.
      type: number
      format: double
      minimum: 0
      exclusiveMinimum: true
    Timeout:
      description: |
        Seconds of computing: 10 by default, at most 60, or 3600 as a job. When they run out, an estimate comes back
        with its honest `error` and `converged: false`.
      type: number
      format: double
      minimum: 0
      exclusiveMinimum: true
      maximum: 3600
    Seed:
      description: With the same seed (0 by default), a converged reply has the same digits on any number of workers.
      type: integer
      format: int64
      minimum: 0
      maximum: 9007199254740991
    Repeat:
      description: Multiplies every count, to ask about a larger sample of the same design.
      type: integer
      format: int64
      minimum: 1
      maximum: 1000000000000
    RegretRequest:
      type: object
      additionalProperties: false
      required: [features]
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        counts: {$ref: '#/components/schemas/Counts'}
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        reference: {$ref: '#/components/schemas/Reference'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        repeat: {$ref: '#/components/schemas/Repeat'}
        a: {$ref: '#/components/schemas/Penalty'}
        method: {$ref: '#/components/schemas/Method'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        timeout: {$ref: '#/components/schemas/Timeout'}
        seed: {$ref: '#/components/schemas/Seed'}
    Bracket:
      description: A proven bracket on the true regret.
      type: object
      additionalProperties: false
      required: [lower, upper]
      properties:
        lower: {type: number, format: double}
        upper: {type: number, format: double}
    Regret:
      type: object
      additionalProperties: false
      required: [regret, error, method, converged, bounds, rounds, cells, rank, classes, parameters]
      properties:
        regret: {type: number, format: double, x-order: 1}
        error: {type: number, format: double, x-order: 2, description: See `method`.}
        method: {$ref: '#/components/schemas/Method'}
        converged: {type: boolean, x-order: 4, description: Whether `error` reached `tolerance`.}
        bounds: {$ref: '#/components/schemas/Bracket'}
        a: {type: number, format: double, description: 'The penalty, if there is one.'}
        log_volume: {type: number, format: double, description: 'For `asymptotic`, the log of the integral of √det I.'}
        corrected: {type: number, format: double, description: 'For `asymptotic`, the formula with its boundary term, where that can be had.'}
        rounds: {type: integer, format: int64}
        cells: {type: integer, description: The distinct rows that matter.}
        rank: {type: integer}
        classes: {type: integer}
        parameters: {type: integer, description: rank × (classes − 1).}
        snapped: {type: array, items: {type: string}, description: Equalities and dependences that held to about 13 digits and were read as exact.}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}

    Fitted:
      description: Whether to add `fitted`, the model's probabilities for the labelled rows.
      type: boolean
    FitRequest:
      type: object
      additionalProperties: false
      required: [features, labels]
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        counts: {$ref: '#/components/schemas/Counts'}
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        reference: {$ref: '#/components/schemas/Reference'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        a: {$ref: '#/components/schemas/Penalty'}
        fitted: {$ref: '#/components/schemas/Fitted'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        timeout: {$ref: '#/components/schemas/Timeout'}
        seed: {$ref: '#/components/schemas/Seed'}
    Fit:
      type: object
      additionalProperties: false
      required: [method, separated, intervals, classes, rounds, parameters, loss, null_loss, aic, bic, weights, tests, forecasts]
      properties:
        method:
          description: '`firth`, the Jeffreys-penalised fit, when the labels are separated. `bayes`, the posterior, when `a` is given.'
          type: string
          enum: [maximum_likelihood, firth, bayes]
          x-order: 1
        separated: {type: boolean, x-order: 2, description: Whether the likelihood is greatest only at infinite weights.}
        intervals:
          description: How `lower` and `upper` were found. A large model gets Wald's.
          type: string
          enum: [profile, wald, posterior]
          x-order: 3
        classes: {$ref: '#/components/schemas/Classes'}
        rounds: {type: integer, format: int64}
        parameters: {type: integer}
        loss: {type: number, format: double, description: 'The log loss at the weights, which is half the deviance.'}
        null_loss: {type: number, format: double, description: The same for the intercept alone.}
        aic: {type: number, format: double}
        bic: {type: number, format: double}
        a: {type: number, format: double}
        error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the absolute error of the forecasts.'}
        weight_error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the sampling error of each `value`, `lower` and `upper`, in standard errors.'}
        converged: {type: boolean, description: 'For `bayes`, whether the errors reached `tolerance` in time.'}
        weights: {type: array, items: {$ref: '#/components/schemas/Coefficient'}}
        tests: {type: array, items: {$ref: '#/components/schemas/TermTest'}}
        forecasts: {type: array, items: {$ref: '#/components/schemas/Forecast'}, description: 'One for each row without a label, in order.'}
        fitted: {type: array, items: {$ref: '#/components/schemas/Forecast'}, description: 'One for each labelled row, if asked for.'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
    Coefficient:
      description: A feature's effect on the logit of each class after the first, against the first, in the feature's own units.
      type: object
      additionalProperties: false
      required: [name, value]
      properties:
        name: {type: string, x-order: 1}
        value: {type: array, items: {type: number, format: double}, x-order: 2}
        standard_error: {type: array, items: {type: number, format: double}, x-order: 3}
        lower: {type: array, items: {type: number, format: double}, x-order: 4, description: The lower limit of a 95% interval.}
        upper: {type: array, items: {type: number, format: double}, x-order: 5}
        p_value: {type: array, items: {type: number, format: double}, x-order: 6, description: Of Wald's test.}
        odds_ratio: {type: array, items: {type: number, format: double}, x-order: 7, description: The exponential of `value`.}
        reference: {type: boolean, description: The level from which the others are measured.}
        aliased: {type: boolean, description: 'Earlier features determine this one, so its value is 0.'}
    TermTest:
      description: The likelihood-ratio test of dropping a term; type II where a higher term contains it.
      type: object
      additionalProperties: false
      required: [term, method, parameters, statistic, p_value]
      properties:
        method: {type: string, enum: [likelihood_ratio, wald], description: A model too large to refit for every term within `timeout` gets Wald's test.}
        term: {type: string, x-order: 1}
        parameters: {type: integer, description: The degrees of freedom.}
        statistic: {type: number, format: double, description: Twice the rise in the loss.}
        p_value: {type: number, format: double}

    Code:
      description: |
        - `mixture` (the default): a Bayes mixture over each model's weights. It suits prediction.
        - `nml`: the normalised maximum likelihood, whose regret is that of `/regret`.
      type: string
      enum: [mixture, nml]
    Keep:
      description: Terms that every searched model has.
      type: array
      items: {type: string}
    MainEffects:
      description: Whether to leave interactions and squares out of the search.
      type: boolean
    SelectRequest:
      type: object
      additionalProperties: false
      required: [features, labels]
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        counts: {$ref: '#/components/schemas/Counts'}
        candidates: {type: array, items: {$ref: '#/components/schemas/Terms'}, description: The feature sets to rank. An empty one is the intercept alone.}
        code: {$ref: '#/components/schemas/Code'}
        keep: {$ref: '#/components/schemas/Keep'}
        main_effects: {$ref: '#/components/schemas/MainEffects'}
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        reference: {$ref: '#/components/schemas/Reference'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        timeout: {$ref: '#/components/schemas/Timeout'}
        seed: {$ref: '#/components/schemas/Seed'}
    Selection:
      type: object
      additionalProperties: false
      required: [code, classes, ranking, resolved, skipped]
      properties:
        code: {$ref: '#/components/schemas/Code'}
        classes: {$ref: '#/components/schemas/Classes'}
        ranking: {type: array, items: {$ref: '#/components/schemas/Candidate'}}
        resolved: {type: boolean, description: 'False when another candidate is within the errors of the best, or one was skipped that no bound rules out.'}
        skipped: {type: array, items: {$ref: '#/components/schemas/SkippedCandidate'}}
        search: {$ref: '#/components/schemas/Search'}
        model:
          description: The `/fit` reply for the first entry. Its intervals ignore the search.
          allOf: [{$ref: '#/components/schemas/Fit'}]
        inclusion: {type: array, items: {$ref: '#/components/schemas/Inclusion'}}
        forecasts: {type: array, items: {$ref: '#/components/schemas/Forecast'}, description: 'One for each row without a label, averaged over models.'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
    Inclusion:
      description: The posterior probability that a term is in the model.
      type: object
      additionalProperties: false
      required: [term, probability]
      properties:
        term: {type: string, x-order: 1}
        probability: {type: number, format: double}
    Candidate:
      type: object
      additionalProperties: false
      required: [terms, parameters, loss, separated, regret, error, method, converged, search_cost, code_length, delta, aic, bic]
      properties:
        terms: {$ref: '#/components/schemas/Terms'}
        parameters: {type: integer}
        loss: {type: number, format: double, description: The best log loss in hindsight.}
        separated: {type: boolean, description: Whether only infinite weights reach it.}
        regret: {type: number, format: double, description: What the code loses beyond `loss`.}
        error: {type: number, format: double, description: 'Of `regret`, and so of `code_length`.'}
        method: {$ref: '#/components/schemas/Method'}
        converged: {type: boolean}
        search_cost: {type: number, format: double, description: The nats that name this model among those searched; 0 for given candidates and under `nml`.}
        code_length: {type: number, format: double, description: '`loss` + `regret` + `search_cost`.'}
        delta: {type: number, format: double, description: The distance from the shortest code.}
        aic: {type: number, format: double}
        bic: {type: number, format: double}
    SkippedCandidate:
      description: A candidate that is past a limit.
      type: object
      additionalProperties: false
      required: [terms, reason]
      properties:
        terms: {$ref: '#/components/schemas/Terms'}
        reason: {type: string}
    Search:
      description: How the candidates were found, when none were given.
      type: object
      additionalProperties: false
      required: [strategy, considered, complete, description]
      properties:
        strategy: {type: string, enum: [exhaustive, stepwise]}
        considered: {type: integer}
        complete: {type: boolean}
        description: {type: string}

    Strategy:
      description: |
        - `adaptive` (the default): for daily use, on raw features, with nothing to tune.
        - `bayes` (the default when `a` is given): the Bayesian mixture with prior exp(−a‖θ‖²), which has a regret bound.
        - `dirichlet`: add-`concentration` counts for each distinct row.
        - `minimax`: the normalised maximum likelihood forecaster for one request's rows. With `a` it plays the penalised game.
      type: string
      enum: [adaptive, bayes, dirichlet, minimax]
    Penalty:
      description: The a of the prior exp(−a‖θ‖²), and of the penalty a‖θ‖². For `bayes` it defaults to 0.5.
      type: number
      format: double
      minimum: 0
      exclusiveMinimum: true
    Concentration:
      description: What `dirichlet` adds to each count. The default 0.5 is the Krichevsky-Trofimov rule.
      type: number
      format: double
      minimum: 0
      exclusiveMinimum: true
    TextColumns:
      description: Columns to read as lower-case words.
      type: array
      items: {type: string}
    Experts:
      description: |
        For `adaptive` with two classes, columns that hold other models' probabilities of the second. After T rounds the loss is
        within ln((K + 2) T) of the best of the K. With `counts` above 1, the bound grows with the largest.
      type: array
      items: {type: string}
    Ordered:
      description: Whether a table that looks sorted by its label really came in that order. Otherwise `adaptive` refuses it.
      type: boolean
    RowWeight:
      description: A row's weight, 1 by default. It is forecast once, and its loss counts this many times.
      type: number
      format: double
      minimum: 0
      exclusiveMinimum: true
    PredictRequest:
      type: object
      additionalProperties: false
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        counts: {type: array, items: {$ref: '#/components/schemas/RowWeight'}, description: One weight a row.}
        ids: {$ref: '#/components/schemas/IDs'}
        stream: {$ref: '#/components/schemas/StreamName'}
        ordered: {$ref: '#/components/schemas/Ordered'}
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        text: {$ref: '#/components/schemas/TextColumns'}
        experts: {$ref: '#/components/schemas/Experts'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        strategy: {$ref: '#/components/schemas/Strategy'}
        a: {$ref: '#/components/schemas/Penalty'}
        concentration: {$ref: '#/components/schemas/Concentration'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        seed: {$ref: '#/components/schemas/Seed'}
    Forecast:
      description: A probability for each class, in the order of `classes`.
      type: array
      items: {type: number, format: double}
    Forecasts:
      type: object
      additionalProperties: false
      required: [strategy, classes, forecasts, learned, loss]
      properties:
        strategy: {$ref: '#/components/schemas/Strategy'}
        classes: {$ref: '#/components/schemas/Classes'}
        forecasts:
          description: One for each row. It is null for a label whose row is not known.
          type: array
          x-go-type: '[][]float64'
          items: {type: array, nullable: true, items: {type: number, format: double}}
        ids: {$ref: '#/components/schemas/IDs'}
        status: {type: array, items: {$ref: '#/components/schemas/Status'}, description: 'For a stream, when the rows have ids.'}
        learned: {type: integer, format: int64, description: The rounds learned in the forecaster's whole life.}
        loss: {type: number, format: double, description: Their cumulative Kullback-Leibler loss.}
        error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the absolute error of all these forecasts.'}
        loss_error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the error of `loss`.'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
    RoundLines:
      description: A `RoundLine` on each line.
      type: string
      example: |
        {"features": {"dose": 1.5, "sex": "female"}, "label": 1}
        {"features": {"dose": 0.5, "sex": "male"}}
    RoundLine:
      description: One line of an NDJSON request, or of an export. A request's `forecast` is passed over.
      type: object
      properties:
        features: {$ref: '#/components/schemas/Row'}
        label: {$ref: '#/components/schemas/Label'}
        count: {$ref: '#/components/schemas/RowWeight'}
        id: {$ref: '#/components/schemas/ID'}
        forecast: {$ref: '#/components/schemas/Forecast'}
      example: {features: {dose: 1.5, sex: female}, label: 1}
    ForecastLine:
      description: One line of an NDJSON reply.
      type: object
      additionalProperties: false
      properties:
        forecast: {$ref: '#/components/schemas/Forecast'}
        loss: {type: number, format: double, description: 'The cumulative loss so far, this line included.'}
        id: {$ref: '#/components/schemas/ID'}
        status: {$ref: '#/components/schemas/Status'}
        forecast_error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the absolute error of the forecast.'}
        loss_error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the error of `loss`.'}
        error: {$ref: '#/components/schemas/Problem'}
    Status:
      description: |
        What became of a row sent to a stream. None of these fails the batch.
        - `learned`: now.
        - `pending`: it waits for its label.
        - `duplicate`: it was learned before, and gets its first forecast.
        - `conflict`: it was learned before with another label, which stands.
        - `held`: a label whose row has not come. It waits a short while for it.
        - `unknown`: a label that cannot be held, or whose row has expired.
        - `forecast`: it has neither id nor label, so nothing is kept.
      type: string
      enum: [learned, pending, duplicate, conflict, held, unknown, forecast]

    AuditRequest:
      type: object
      additionalProperties: false
      required: [features, labels]
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        counts: {$ref: '#/components/schemas/Counts'}
        forecasts:
          description: For each row a probability for each class or, with two classes, just the second one's.
          x-go-type: any
          x-go-type-skip-optional-pointer: true
          type: array
          items: {anyOf: [{type: number}, {$ref: '#/components/schemas/Forecast'}]}
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        reference: {$ref: '#/components/schemas/Reference'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        a: {$ref: '#/components/schemas/Penalty'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        timeout: {$ref: '#/components/schemas/Timeout'}
        seed: {$ref: '#/components/schemas/Seed'}
    Audit:
      type: object
      additionalProperties: false
      required: [rounds, classes, parameters, best_loss, separated, weights]
      properties:
        rounds: {type: integer, format: int64}
        classes: {$ref: '#/components/schemas/Classes'}
        parameters: {type: integer}
        best_loss: {type: number, format: double, description: 'The infimum of the loss over fixed weights, to 1e-8.'}
        separated: {type: boolean, description: Whether it is reached only at infinity.}
        weights: {type: array, items: {$ref: '#/components/schemas/Weight'}}
        loss: {type: number, format: double, description: Of the given forecasts.}
        regret: {type: number, format: double, description: '`loss` − `best_loss`.'}
        brier: {type: number, format: double, description: 'The mean squared error of the forecasts: of the second class''s with two, else summed over the classes.'}
        brier_error: {$ref: '#/components/schemas/Margin'}
        auc: {type: number, format: double, description: 'For two classes, the area under the ROC curve.'}
        auc_error: {$ref: '#/components/schemas/Margin'}
        calibration_slope: {type: number, format: double, description: 'For two classes, the slope of a logistic fit to the forecasts'' logits. Under 1, they are too bold.'}
        calibration_slope_error: {$ref: '#/components/schemas/Margin'}
        calibration_intercept: {type: number, format: double, description: 'The shift of the logits that fits best, at slope 1. Above 0, the forecasts are too low.'}
        calibration_intercept_error: {$ref: '#/components/schemas/Margin'}
        calibration: {type: array, items: {$ref: '#/components/schemas/CalibrationBin'}}
        minimax: {$ref: '#/components/schemas/Regret'}
        minimax_omitted: {type: string, description: Why there is no `minimax`.}
        penalised: {$ref: '#/components/schemas/Penalised'}
        curve: {type: array, items: {$ref: '#/components/schemas/AuditPoint'}, description: 'For a stream, at 1, 2, 5, 10, … rounds.'}
        omitted: {type: array, items: {type: string}, description: 'What the audit left out, and why.'}
        guaranteed: {type: boolean, description: 'For a stream, whether the bounds are promised: only for `bayes`, at its own `a`, with no late labels.'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
    Margin:
      description: The half-width of a 95% interval.
      type: number
      format: double
    Weight:
      description: A feature's best effect on the logit of each class after the first, against the first, in the feature's own units.
      type: object
      additionalProperties: false
      required: [name, value]
      properties:
        name: {type: string}
        value: {type: array, items: {type: number, format: double}}
        reference: {type: boolean, description: 'A category''s first level, from which the others are measured.'}
        aliased: {type: boolean, description: 'Earlier features determine this one, so its value is 0.'}
        unbounded: {type: array, items: {type: boolean}, description: The entries that separation leaves free to grow.}
    CalibrationBin:
      description: Forecasts of about the same size. With two classes it counts those of the second, and otherwise those of every class.
      type: object
      additionalProperties: false
      required: [forecast, observed, count]
      properties:
        forecast: {type: number, format: double, description: Their mean.}
        observed: {type: number, format: double, description: How often their class came.}
        count: {type: integer, format: int64}
    Penalised:
      description: The comparison with weights that pay a‖θ‖², on the encoding that `bayes` uses.
      type: object
      additionalProperties: false
      required: [a, best_loss, bounds]
      properties:
        a: {type: number, format: double}
        best_loss: {type: number, format: double, description: The least loss plus penalty.}
        regret: {type: number, format: double}
        bounds: {$ref: '#/components/schemas/RegretBounds'}
        minimax: {$ref: '#/components/schemas/Regret'}
        minimax_omitted: {type: string, description: Why there is no `minimax`.}
    RegretBounds:
      description: Upper bounds on the penalised regret of `bayes`, for n columns X and m classes.
      type: object
      additionalProperties: false
      required: [tight, log_det, trace]
      properties:
        tight: {type: number, format: double, description: (m−1)/2 · ln det(I + XᵀX/4a).}
        log_det: {type: number, format: double, description: (m−1)/2 · ln det(2I + XᵀX/4a) + n/2 · ln(2m−1).}
        trace: {type: number, format: double, description: n(m−1)/2 · ln(2 + tr XᵀX/4an) + n/2 · ln(2m−1).}
    AuditPoint:
      description: The audit of the first `rounds` rounds.
      type: object
      additionalProperties: false
      required: [rounds, loss, best_loss, regret]
      properties:
        rounds: {type: integer, format: int64}
        loss: {type: number, format: double}
        best_loss: {type: number, format: double}
        regret: {type: number, format: double}
        penalised: {$ref: '#/components/schemas/Penalised'}

    SimulateRequest:
      type: object
      additionalProperties: false
      properties:
        dimension: {type: integer, minimum: 1, description: 1 by default.}
        classes: {type: integer, minimum: 2, description: 2 by default.}
        rounds: {type: integer, minimum: 1, description: 1000 by default.}
        trials: {type: integer, minimum: 2, description: 100 by default.}
        adversary_concentration: {type: number, format: double, minimum: 0, exclusiveMinimum: true, description: 3 by default.}
        a: {$ref: '#/components/schemas/Penalty'}
        strategy: {$ref: '#/components/schemas/Strategy'}
        concentration: {$ref: '#/components/schemas/Concentration'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        timeout: {$ref: '#/components/schemas/Timeout'}
        seed: {$ref: '#/components/schemas/Seed'}
    Simulation:
      type: object
      additionalProperties: false
      required: [strategy, a, curve, trials, converged]
      properties:
        strategy: {$ref: '#/components/schemas/Strategy'}
        a: {type: number, format: double}
        curve: {type: array, items: {$ref: '#/components/schemas/Horizon'}, description: 'At 1, 2, 5, 10, 20, … rounds, and at the last.'}
        trials: {type: integer, description: How many were finished in time.}
        converged: {type: boolean, description: Whether all were.}
    Horizon:
      type: object
      additionalProperties: false
      required: [rounds, regret, error, optimal, optimal_error, leading_term, bounds]
      properties:
        rounds: {type: integer, format: int64}
        regret: {type: number, format: double, description: The mean penalised regret.}
        error: {type: number, format: double, description: The half-width of its 95% interval.}
        optimal: {type: number, format: double, description: 'The same for the best possible player, which is the lower bound.'}
        optimal_error: {type: number, format: double}
        leading_term: {type: number, format: double, description: dimension × (classes − 1)/2 × ln rounds. It is not itself a bound.}
        bounds: {$ref: '#/components/schemas/RegretBounds'}

    StreamName:
      description: From 1 to 128 bytes of printable text without a slash.
      type: string
      minLength: 1
    LabelWindow:
      description: Seconds that a row with an id waits for its label; a day by default.
      type: number
      format: double
      minimum: 0
      exclusiveMinimum: true
    Retain:
      description: The rounds of history to keep; 0, the default, keeps all. It changes no forecast.
      type: integer
      format: int64
      minimum: 0
    StreamChange:
      description: The settings to change. `classes` lists the present ones, in order, and then the new.
      type: object
      additionalProperties: false
      properties:
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        label_window: {$ref: '#/components/schemas/LabelWindow'}
        retain: {$ref: '#/components/schemas/Retain'}
    StreamSettings:
      type: object
      additionalProperties: false
      properties:
        strategy: {$ref: '#/components/schemas/Strategy'}
        a: {$ref: '#/components/schemas/Penalty'}
        concentration: {$ref: '#/components/schemas/Concentration'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        seed: {$ref: '#/components/schemas/Seed'}
        formula: {$ref: '#/components/schemas/Formula'}
        terms: {$ref: '#/components/schemas/Terms'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        text: {$ref: '#/components/schemas/TextColumns'}
        experts: {$ref: '#/components/schemas/Experts'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        na: {type: array, items: {type: string}, description: 'The values that mean missing, in place of the default list.'}
        label_window: {$ref: '#/components/schemas/LabelWindow'}
        retain: {$ref: '#/components/schemas/Retain'}
        from: {$ref: '#/components/schemas/StreamName'}
        rounds: {type: integer, format: int64, minimum: 0, description: 'With `from`, how many of its rounds to copy; all by default.'}
        default_label: {$ref: '#/components/schemas/Label'}
      description: |
        A row whose `label_window` closes is learned as `default_label` if there is one, and is otherwise dropped. With a
        `default_label`, a late label is scored at once, but waiting rows teach the forecaster in the order they came.

        With `from`, the stream starts as a copy of that one. Other settings replace the source's, and the history is replayed.
    Stream:
      type: object
      additionalProperties: false
      required: [name, settings, created, learned, loss, pending, late, defaulted, expired]
      properties:
        name: {$ref: '#/components/schemas/StreamName'}
        settings: {$ref: '#/components/schemas/StreamSettings'}
        created: {type: string, format: date-time}
        learned: {type: integer, format: int64}
        loss: {type: number, format: double}
        base_loss: {type: number, format: double, description: The loss of the running base rate on the same rounds.}
        kept: {type: integer, format: int64, description: The rounds that are still in its history.}
        held: {type: integer, format: int64, description: Labels that wait for their row.}
        pending: {type: integer, format: int64, description: Rows that wait for a label.}
        late: {type: integer, format: int64, description: Rounds learned after such a wait.}
        defaulted: {type: integer, format: int64, description: Those of them learned as `default_label`.}
        expired: {type: integer, format: int64, description: Rows dropped for want of a label.}
        recent: {$ref: '#/components/schemas/Recent'}
        weights: {type: array, items: {$ref: '#/components/schemas/Belief'}, description: The strongest 200.}
        weight_count: {type: integer, description: 'How many there are in all, at `/streams/{name}/weights`.'}
    Recent:
      description: The last thousand rounds or so.
      type: object
      additionalProperties: false
      required: [rounds, loss, base_loss]
      properties:
        rounds: {type: integer, format: int64}
        loss: {type: number, format: double, description: Their mean loss.}
        base_loss: {type: number, format: double, description: The mean loss of the running base rate.}
    BeliefList:
      type: object
      additionalProperties: false
      required: [weights, weight_count]
      properties:
        weights: {type: array, items: {$ref: '#/components/schemas/Belief'}}
        weight_count: {type: integer, description: How many there are in all.}
    Belief:
      description: A feature's effect on the logit of each class after the first, against the first, in the feature's own units.
      type: object
      additionalProperties: false
      required: [name, mean, deviation]
      properties:
        name: {type: string}
        mean: {type: array, items: {type: number, format: double}}
        deviation: {type: array, items: {type: number, format: double}, description: Posterior standard deviations.}
    StreamList:
      type: object
      additionalProperties: false
      required: [streams]
      properties:
        streams: {type: array, items: {$ref: '#/components/schemas/Stream'}}
        next: {type: string, description: Send it as `after` for the next page. The last page has none.}

    Job:
      type: object
      additionalProperties: false
      required: [id, state, progress, created]
      properties:
        id: {type: string}
        state: {type: string, enum: [queued, running, done, failed, cancelled]}
        progress: {type: number, format: double, minimum: 0, maximum: 1}
        created: {type: string, format: date-time}
        expires: {type: string, format: date-time, description: When a job that has ended will be forgotten.}
        result:
          description: When it is `done`, what the route would have answered.
          type: object
          x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
        error:
          description: When it has `failed`, the problem.
          allOf: [{$ref: '#/components/schemas/Problem'}]
          x-go-type: json.RawMessage
          x-go-type-skip-optional-pointer: true
