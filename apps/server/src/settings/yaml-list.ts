import { z } from 'zod';
import { messageOf, readDocuments } from '#model';

/** A variable that holds a list, in YAML or JSON. */
export const yamlList = <Item extends z.ZodType>(item: Item) =>
  z
    .string()
    .default('[]')
    .transform((text, context) => {
      try {
        return readDocuments(text, 'its value')[0]?.value;
      } catch (error) {
        context.addIssue(messageOf(error));
        return z.NEVER;
      }
    })
    .pipe(z.array(item, 'must be a list in YAML or JSON'));
