openapi: 3.0.3
info:
  title: regretd
  version: "1"
  description: |
    The minimax regret of logistic and softmax models, and online forecasts from Bayesian mixtures.
    Every loss and regret is in nats, and every estimate comes with its method and an honest error.

    **One table shape serves every route.** As JSON, the rows and all settings go in the body. As CSV
    with a header row, or as NDJSON, the settings go in the query string, lists comma-separated.

    Errors are problem documents (RFC 9457) whose `detail` names the field, row or line, and the remedy.
servers:
  - url: /
security:
  - token: []
tags:
  - name: Regret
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
        Converged replies are cached; send `Cache-Control: no-cache` to compute afresh.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
        - $ref: '#/components/parameters/method_query'
        - $ref: '#/components/parameters/repeat_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/timeout_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/RegretRequest'}
            example: {features: [[1, 0], [1, 1], [1, 2], [1, 3]], counts: [5, 5, 5, 5]}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
      responses:
        '200':
          description: The regret.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Regret'}
        '202': {$ref: '#/components/responses/Accepted'}
        default: {$ref: '#/components/responses/Problem'}

  /select:
    post:
      operationId: select
      tags: [Regret]
      summary: Which feature set describes the labels best
      description: |
        Ranks feature sets by code length: the best loss in hindsight plus the minimax regret. With no candidates it
        searches the main effects and two-way interactions of the columns that `terms` and `ignore` leave.
      parameters:
        - $ref: '#/components/parameters/prefer_header'
        - $ref: '#/components/parameters/candidate_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/timeout_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/count_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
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
      responses:
        '200':
          description: The ranking, shortest code first.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Selection'}
        '202': {$ref: '#/components/responses/Accepted'}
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
        defaults to 2. A bad line ends the reply with a line `{"error": PROBLEM}`; the lines before it were learned.

        With `stream`, and no other settings, the rows go to that stream and are durable before they are answered. A row
        with an id is learned once however often it is sent, and its label may come later without its features. An
        invalid JSON or CSV request teaches nothing.

        In NDJSON and in streams, a column's first learned value fixes its kind. A value of the other kind is a 422, and
        so are a fraction in quotes as a column's first text, and a CSV's `Male` after `male` unless `fold_case` is set.
      parameters:
        - $ref: '#/components/parameters/stream_query'
        - $ref: '#/components/parameters/strategy_query'
        - $ref: '#/components/parameters/a_query'
        - $ref: '#/components/parameters/concentration_query'
        - $ref: '#/components/parameters/tolerance_query'
        - $ref: '#/components/parameters/seed_query'
        - $ref: '#/components/parameters/label_query'
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PredictRequest'}
            example: {strategy: bayes, a: 0.5, classes: 3, features: [[1, 0.2], [1, -1.4]], labels: [2, null]}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
          application/x-ndjson:
            schema: {$ref: '#/components/schemas/RoundLine'}
      responses:
        '200':
          description: A forecast for each row.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Forecasts'}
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
        - $ref: '#/components/parameters/id_query'
        - $ref: '#/components/parameters/forecast_query'
        - $ref: '#/components/parameters/terms_query'
        - $ref: '#/components/parameters/classes_query'
        - $ref: '#/components/parameters/ignore_query'
        - $ref: '#/components/parameters/categorical_query'
        - $ref: '#/components/parameters/intercept_query'
        - $ref: '#/components/parameters/fold_case_query'
        - $ref: '#/components/parameters/missing_query'
        - $ref: '#/components/parameters/delimiter_query'
        - $ref: '#/components/parameters/decimal_query'
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: '#/components/schemas/AuditRequest'}
            example: {features: [[1, 0], [1, 0], [1, 1], [1, 1], [1, 1]], labels: [0, 1, 1, 1, 0], forecasts: [0.5, 0.3, 0.5, 0.7, 0.8], a: 0.5}
          text/csv:
            schema: {$ref: '#/components/schemas/CSV'}
      responses:
        '200':
          description: The audit.
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Audit'}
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
      summary: Make a stream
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
      summary: A stream's settings, totals and weights
      parameters:
        - $ref: '#/components/parameters/name_path'
      responses:
        '200':
          description: The stream.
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
    name_path: {name: name, in: path, required: true, schema: {$ref: '#/components/schemas/StreamName'}}
    id_path: {name: id, in: path, required: true, schema: {type: string}}
    stream_query: {name: stream, in: query, schema: {$ref: '#/components/schemas/StreamName'}}
    method_query: {name: method, in: query, schema: {$ref: '#/components/schemas/Method'}}
    repeat_query: {name: repeat, in: query, schema: {$ref: '#/components/schemas/Repeat'}}
    candidate_query:
      name: candidate
      in: query
      allowEmptyValue: true
      description: One candidate's terms, comma-separated. Repeat it for each. An empty one is the intercept alone.
      schema: {type: array, items: {type: string, nullable: true}}
    tolerance_query: {name: tolerance, in: query, schema: {$ref: '#/components/schemas/Tolerance'}}
    timeout_query: {name: timeout, in: query, schema: {$ref: '#/components/schemas/Timeout'}}
    seed_query: {name: seed, in: query, schema: {$ref: '#/components/schemas/Seed'}}
    strategy_query: {name: strategy, in: query, schema: {$ref: '#/components/schemas/Strategy'}}
    a_query: {name: a, in: query, schema: {$ref: '#/components/schemas/Penalty'}}
    concentration_query: {name: concentration, in: query, schema: {$ref: '#/components/schemas/Concentration'}}
    terms_query: {name: terms, in: query, explode: false, allowEmptyValue: true, schema: {$ref: '#/components/schemas/Terms'}}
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
      description: A number, a category or a missing value.
      x-go-type: any
      nullable: true
      x-omitempty: true
      anyOf: [{type: number, nullable: true}, {type: string}, {type: boolean}]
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
        The columns and interactions to use, such as `class:sex`. An interaction brings its main effects. By default,
        every column that has no other role and is not in `ignore`.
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
    Column:
      description: How a column of a named table was read.
      type: object
      additionalProperties: false
      required: [name, role]
      properties:
        name: {type: string, x-order: 1}
        role: {type: string, description: 'Such as `feature`, `label`, `count` or `ignored`.'}
        kind: {type: string, enum: [numeric, categorical]}
        levels: {type: array, items: {type: string}, description: The first 50 levels.}
        level_count: {type: integer}
        missing: {type: integer, description: The number of missing cells.}
        note: {type: string}
    Columns:
      x-order: 100
      description: How each column of a named table was read.
      type: array
      items: {$ref: '#/components/schemas/Column'}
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
      type: string
      enum: [auto, exact, sampled, asymptotic]
      x-order: 3
    Tolerance:
      description: The `error` to reach. The default is 0.01, or 1e-6 for `asymptotic` with up to 3 parameters.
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
        terms: {$ref: '#/components/schemas/Terms'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        repeat: {$ref: '#/components/schemas/Repeat'}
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

    SelectRequest:
      type: object
      additionalProperties: false
      required: [features, labels]
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        counts: {$ref: '#/components/schemas/Counts'}
        candidates: {type: array, items: {$ref: '#/components/schemas/Terms'}, description: The feature sets to rank. An empty one is the intercept alone.}
        terms: {$ref: '#/components/schemas/Terms'}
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
      required: [ranking, resolved, skipped]
      properties:
        ranking: {type: array, items: {$ref: '#/components/schemas/Candidate'}}
        resolved: {type: boolean, description: 'False when another candidate is within the errors of the best, or time ran out before all were fitted.'}
        skipped: {type: array, items: {$ref: '#/components/schemas/SkippedCandidate'}}
        search: {$ref: '#/components/schemas/Search'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
    Candidate:
      type: object
      additionalProperties: false
      required: [terms, parameters, loss, separated, regret, error, method, converged, code_length, delta, aic, bic]
      properties:
        terms: {$ref: '#/components/schemas/Terms'}
        parameters: {type: integer}
        loss: {type: number, format: double, description: The best log loss in hindsight.}
        separated: {type: boolean, description: Whether only infinite weights reach it.}
        regret: {type: number, format: double}
        error: {type: number, format: double, description: 'Of `regret`, and so of `code_length`.'}
        method: {$ref: '#/components/schemas/Method'}
        converged: {type: boolean}
        code_length: {type: number, format: double, description: '`loss` + `regret`.'}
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
        - `minimax`: the normalised maximum likelihood forecaster for one request's rows.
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
    PredictRequest:
      type: object
      additionalProperties: false
      properties:
        features: {$ref: '#/components/schemas/Features'}
        labels: {$ref: '#/components/schemas/Labels'}
        ids: {$ref: '#/components/schemas/IDs'}
        stream: {$ref: '#/components/schemas/StreamName'}
        terms: {$ref: '#/components/schemas/Terms'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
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
          description: One for each row. It is null for a late label whose id is unknown.
          type: array
          x-go-type: '[][]float64'
          items: {type: array, nullable: true, items: {type: number, format: double}}
        ids: {$ref: '#/components/schemas/IDs'}
        status: {type: array, items: {$ref: '#/components/schemas/Status'}, description: 'For a stream, when the rows have ids.'}
        learned: {type: integer, format: int64, description: The rounds learned in the forecaster's whole life.}
        loss: {type: number, format: double, description: Their cumulative Kullback-Leibler loss.}
        error: {type: number, format: double, description: 'For `bayes`, a 95% bound on the absolute error of all these forecasts.'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
    RoundLine:
      description: One line of an NDJSON request, or of an export. A request's `forecast` is passed over.
      type: object
      properties:
        features: {$ref: '#/components/schemas/Row'}
        label: {$ref: '#/components/schemas/Label'}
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
        error: {$ref: '#/components/schemas/Problem'}
    Status:
      description: |
        What became of a row sent to a stream. None of these fails the batch.
        - `learned`: now.
        - `pending`: it waits for its label.
        - `duplicate`: it was learned before, and gets its first forecast.
        - `conflict`: it was learned before with another label, which stands.
        - `unknown`: a late label for an id that was never seen, or has expired.
        - `forecast`: it has neither id nor label, so nothing is kept.
      type: string
      enum: [learned, pending, duplicate, conflict, unknown, forecast]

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
        terms: {$ref: '#/components/schemas/Terms'}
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
        calibration: {type: array, items: {$ref: '#/components/schemas/CalibrationBin'}}
        minimax: {$ref: '#/components/schemas/Regret'}
        minimax_omitted: {type: string, description: Why there is no `minimax`.}
        penalised: {$ref: '#/components/schemas/Penalised'}
        curve: {type: array, items: {$ref: '#/components/schemas/AuditPoint'}, description: 'For a stream, at 1, 2, 5, 10, … rounds.'}
        guaranteed: {type: boolean, description: 'For a stream, whether the bounds are promised: only for `bayes`, at its own `a`, with no late labels.'}
        columns: {$ref: '#/components/schemas/Columns'}
        dropped: {$ref: '#/components/schemas/Dropped'}
        notes: {$ref: '#/components/schemas/Notes'}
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
    StreamSettings:
      type: object
      additionalProperties: false
      properties:
        strategy: {$ref: '#/components/schemas/Strategy'}
        a: {$ref: '#/components/schemas/Penalty'}
        concentration: {$ref: '#/components/schemas/Concentration'}
        tolerance: {$ref: '#/components/schemas/Tolerance'}
        seed: {$ref: '#/components/schemas/Seed'}
        terms: {$ref: '#/components/schemas/Terms'}
        classes: {$ref: '#/components/schemas/Classes'}
        ignore: {$ref: '#/components/schemas/Ignore'}
        categorical: {$ref: '#/components/schemas/Categorical'}
        intercept: {$ref: '#/components/schemas/Intercept'}
        fold_case: {$ref: '#/components/schemas/FoldCase'}
        missing: {$ref: '#/components/schemas/Missing'}
        label_window:
          description: Seconds that a row with an id waits for its label; a day by default.
          type: number
          format: double
          minimum: 0
          exclusiveMinimum: true
        default_label: {$ref: '#/components/schemas/Label'}
      description: |
        A row whose `label_window` closes is learned as `default_label` if there is one, and is otherwise dropped. With a
        `default_label`, a late label is scored at once, but waiting rows teach the forecaster in the order they came.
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
        pending: {type: integer, format: int64, description: Rows that wait for a label.}
        late: {type: integer, format: int64, description: Rounds learned after such a wait.}
        defaulted: {type: integer, format: int64, description: Those of them learned as `default_label`.}
        expired: {type: integer, format: int64, description: Rows dropped for want of a label.}
        weights: {type: array, items: {$ref: '#/components/schemas/Belief'}}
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
