openapi: 3.0.3
info: { title: Pet shop, version: 1.0.0 }
servers:
  - url: https://shop.example.com/v1
paths:
  /pets:
    get:
      operationId: listPets
      parameters:
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 100 } }
        - name: status
          in: query
          schema: { type: array, items: { $ref: "#/components/schemas/Status" } }
      responses:
        "200":
          description: The pets
          headers:
            X-Rate-Limit: { required: true, schema: { type: integer, minimum: 10 } }
          content:
            application/json:
              schema: { type: array, items: { $ref: "#/components/schemas/Pet" } }
              example: [{ id: 1, name: Rex, status: sold }]
        "400": { $ref: "#/components/responses/Error" }
    post:
      operationId: createPet
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewPet" }
      responses:
        "201": { $ref: "#/components/responses/Pet" }
        default: { $ref: "#/components/responses/Error" }
  /pets/{petId}:
    parameters:
      - { name: petId, in: path, required: true, schema: { type: integer, minimum: 1 } }
    get:
      operationId: getPet
      responses:
        "200": { $ref: "#/components/responses/Pet" }
        4XX: { $ref: "#/components/responses/Error" }
    put:
      operationId: replacePet
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewPet" }
      responses:
        "200": { $ref: "#/components/responses/Pet" }
        4XX: { $ref: "#/components/responses/Error" }
    delete:
      operationId: deletePet
      responses:
        "204": { description: Gone }
        4XX: { $ref: "#/components/responses/Error" }
  /login:
    post:
      operationId: logIn
      parameters:
        - { name: X-Request-Id, in: header, required: true, schema: { type: string, format: uuid } }
      requestBody:
        required: true
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [user, password]
              properties:
                user: { type: string }
                password: { type: string, format: password }
      responses:
        "200":
          description: A session
          content:
            application/json:
              schema:
                type: object
                required: [code, expires]
                properties:
                  code: { type: string, pattern: '^[A-Z]{3}-\d{4}$' }
                  expires: { type: string, format: date-time }
        4XX: { $ref: "#/components/responses/Error" }
components:
  schemas:
    Status: { type: string, enum: [available, sold] }
    NewPet:
      type: object
      required: [name]
      properties:
        name: { type: string, minLength: 1, maxLength: 20 }
        status: { $ref: "#/components/schemas/Status" }
        weight: { type: number, minimum: 0, exclusiveMinimum: true, nullable: true }
    Pet:
      allOf:
        - $ref: "#/components/schemas/NewPet"
        - type: object
          required: [id]
          properties:
            id: { type: integer, minimum: 1 }
  responses:
    Pet:
      description: A pet
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Pet" }
    Error:
      description: A failure
      content:
        application/json:
          schema:
            type: object
            required: [code, message]
            properties:
              code: { type: integer }
              message: { type: string }
