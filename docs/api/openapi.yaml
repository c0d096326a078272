openapi: 3.1.0
info: {title: Threadmill's reader, version: '1', description: 'Any route answers 401 without the token, if one is set, and
    403 under a Host that is not allowed. A write gets 403 from another Origin, or under --read-only.'}
servers:
- {url: 'http://localhost:8080'}
security:
- {}
- token: []
paths:
  /api/sources:
    get:
      summary: What exists, and how fresh each is.
      responses:
        '200':
          description: The sources.
          content:
            application/json:
              schema:
                type: object
                required: [lists, searches, feeds, comics, indexing, demo, read_only]
                properties:
                  lists:
                    type: array
                    items: {$ref: '#/components/schemas/Source'}
                  searches:
                    type: array
                    items: {$ref: '#/components/schemas/Source'}
                  feeds:
                    type: array
                    items: {$ref: '#/components/schemas/Source'}
                  comics:
                    oneOf:
                    - {$ref: '#/components/schemas/Source'}
                    - {type: 'null'}
                  indexing: {type: boolean}
                  demo: {type: boolean}
                  read_only: {type: boolean}
        default: {$ref: '#/components/responses/Error'}
  /api/lists/{name}:
    get:
      summary: A list's stories, without hidden ones.
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/favourites'}
      - {$ref: '#/components/parameters/reverse'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - {$ref: list.schema.json#/properties/stories/items}
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/searches/{name}:
    get:
      summary: A search's hits, without hidden ones.
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/favourites'}
      - {$ref: '#/components/parameters/reverse'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - {$ref: search.schema.json#/properties/hits/items}
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/feeds/{name}:
    get:
      summary: A feed's entries, without hidden ones.
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/favourites'}
      - {$ref: '#/components/parameters/reverse'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - {$ref: feed.schema.json#/properties/entries/items}
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/feeds/{name}/{id}:
    get:
      summary: One entry.
      parameters:
      - name: name
        in: path
        required: true
        schema: {type: string}
      - {$ref: '#/components/parameters/id'}
      responses:
        '200':
          description: The entry.
          content:
            application/json:
              schema: {$ref: feed.schema.json#/properties/entries/items}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/comics:
    get:
      summary: The comics, oldest first, without hidden ones.
      parameters:
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/favourites'}
      - {$ref: '#/components/parameters/reverse'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - {$ref: comic-index.schema.json#/properties/comics/items}
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/comics/{id}:
    get:
      summary: A comic, and its neighbours among those held.
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: integer}
      responses:
        '200':
          description: The document.
          content:
            application/json:
              schema:
                allOf:
                - {$ref: comic.schema.json}
                - type: object
                  required: [previous, next]
                  properties:
                    previous:
                      type: [integer, 'null']
                    next:
                      type: [integer, 'null']
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/threads/{id}:
    get:
      summary: A thread.
      parameters:
      - name: id
        in: path
        required: true
        schema: {type: integer}
      responses:
        '200':
          description: The document.
          content:
            application/json:
              schema: {$ref: thread.schema.json}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/search:
    get:
      summary: Entries that hold every word, as a prefix. A comic's number finds it first.
      parameters:
      - name: q
        in: query
        description: The words. Never query syntax.
        schema: {type: string, maxLength: 512}
      - name: kind
        in: query
        description: thread, comic, hit, feed or feed:NAME.
        schema: {type: string}
      - name: in
        in: query
        description: Where to look.
        schema:
          type: string
          enum: [title, all]
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      - {$ref: '#/components/parameters/favourites'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - type: object
                        required: [kind, id, title, snippet]
                        properties:
                          kind: {type: string}
                          id:
                            type: [integer, string]
                          title:
                            type: [string, 'null']
                          snippet: {type: string}
                          comment_id: {type: integer}
                          thread_id: {type: integer}
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/favourites:
    get:
      summary: The favourites, latest first.
      parameters:
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      - name: brief
        in: query
        description: Leave out the comments of threads.
        schema: {type: boolean}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - type: object
                        required: [kind, id, title, entry]
                        properties:
                          kind: {type: string}
                          id:
                            type: [integer, string]
                          title:
                            type: [string, 'null']
                          entry: {type: object}
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/favourites/{kind}/{id}:
    parameters:
    - {$ref: '#/components/parameters/kind'}
    - {$ref: '#/components/parameters/id'}
    get:
      summary: The copy that was kept.
      responses:
        '200':
          description: The entry.
          content:
            application/json:
              schema: {type: object}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    put:
      summary: Keep a copy of the entry and its picture, or bring it up to date.
      responses:
        '200': {$ref: '#/components/responses/Marks'}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      summary: Drop the copy.
      responses:
        '200': {$ref: '#/components/responses/Marks'}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/hidden:
    get:
      summary: What is hidden, latest first.
      parameters:
      - {$ref: '#/components/parameters/offset'}
      - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [total, items]
                properties:
                  total: {type: integer}
                  items:
                    type: array
                    items:
                      allOf:
                      - type: object
                        required: [kind, id, title]
                        properties:
                          kind: {type: string}
                          id:
                            type: [integer, string]
                          title:
                            type: [string, 'null']
                      - {$ref: '#/components/schemas/Marked'}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/hidden/{kind}/{id}:
    parameters:
    - {$ref: '#/components/parameters/kind'}
    - {$ref: '#/components/parameters/id'}
    put:
      summary: Hide an entry.
      responses:
        '200': {$ref: '#/components/responses/Marks'}
        '400': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
    delete:
      summary: Show it again.
      responses:
        '200': {$ref: '#/components/responses/Marks'}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/marks/{kind}/{id}:
    parameters:
    - {$ref: '#/components/parameters/kind'}
    - {$ref: '#/components/parameters/id'}
    get:
      summary: Whether an entry is a favourite, and whether it is hidden.
      responses:
        '200': {$ref: '#/components/responses/Marks'}
        '400': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/requests/{request}:
    post:
      summary: Ask the pipeline for a thread or a comic.
      parameters:
      - name: request
        in: path
        required: true
        description: 8863, hn:8863 or xkcd:353.
        schema: {type: string}
      responses:
        '202':
          description: The broker has the request.
          content:
            application/json:
              schema:
                type: object
                required: [requested]
                properties:
                  requested: {type: string}
        '400': {$ref: '#/components/responses/Error'}
        '503': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/events:
    get:
      summary: One event for each changed document.
      responses:
        '200':
          description: Each event's data is {kind, id, path, revision}. The revision is null if the document has gone.
          content:
            text/event-stream:
              schema: {type: string}
        '503': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
  /api/session:
    get:
      summary: Trade the token for a cookie, which pictures and event streams can carry.
      responses:
        '200':
          description: Sets the cookie, if there is a token.
          content:
            application/json:
              schema: {type: object}
        default: {$ref: '#/components/responses/Error'}
  /media/{path}:
    get:
      summary: A picture that a document or a favourite names.
      parameters:
      - name: path
        in: path
        required: true
        description: The value of an image field, with its slashes.
        schema: {type: string}
      responses:
        '200':
          description: The picture.
          content:
            image/png: {}
            image/jpeg: {}
            image/gif: {}
            image/webp: {}
        '404': {$ref: '#/components/responses/Error'}
        default: {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    offset:
      name: offset
      in: query
      description: How many to skip.
      schema: {type: integer, minimum: 0, default: 0}
    limit:
      name: limit
      in: query
      description: More than 500 counts as 500.
      schema: {type: integer, minimum: 0, default: 50}
    favourites:
      name: favourites
      in: query
      description: Only favourites.
      schema: {type: boolean}
    reverse:
      name: reverse
      in: query
      description: The last first.
      schema: {type: boolean}
    kind:
      name: kind
      in: path
      required: true
      description: thread, comic, hit or feed:NAME.
      schema: {type: string}
    id:
      name: id
      in: path
      required: true
      description: Percent-encoded.
      schema: {type: string}
  responses:
    Error:
      description: What went wrong.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error: {type: string}
    Marks:
      description: The entry's marks.
      content:
        application/json:
          schema:
            type: object
            required: [kind, id, favourite, hidden]
            properties:
              kind: {type: string}
              id:
                type: [integer, string]
              favourite: {type: boolean}
              hidden: {type: boolean}
  schemas:
    Marked:
      type: object
      required: [favourite]
      properties:
        favourite: {type: boolean}
    Source:
      type: object
      required: [name, title, total, updated_at, answered_at, age_seconds, interval_seconds, problem]
      properties:
        name: {type: string}
        title: {type: string}
        total: {type: integer}
        updated_at: {type: string}
        answered_at:
          type: [string, 'null']
        age_seconds:
          type: [integer, 'null']
        interval_seconds:
          type: [number, 'null']
        problem:
          type: [string, 'null']
